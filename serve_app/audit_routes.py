"""The routes that read the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from crosscam.access.audit import Entry
from crosscam.client.admin_models import AuditCheck, AuditFilter, AuditNames, AuditPage
from serve_app.access import Admin
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/audit", tags=["audit"])

_CSV = "text/csv"


@router.get("")
def read_audit(wanted: Annotated[AuditPage, Query()], _: Admin, cloud: TheCloud) -> list[Entry]:
    """Return entries of the audit log, in order unless `newest_first`."""
    return cloud.audit.page(wanted)


@router.get("/names")
def read_audit_names(_: Admin, cloud: TheCloud) -> AuditNames:
    """Return the users and the actions by which the log can be filtered."""
    return cloud.audit.names()


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {_CSV: {}}}})
def export_audit(
    wanted: Annotated[AuditFilter, Query()], admin: Admin, cloud: TheCloud
) -> StreamingResponse:
    """Return all matching entries as CSV. It is audited."""
    headers = {"content-disposition": 'attachment; filename="audit.csv"'}
    return StreamingResponse(cloud.audit.export(admin, wanted), media_type=_CSV, headers=headers)


@router.get("/check")
def check_audit(_: Admin, cloud: TheCloud, known_hash: str | None = None) -> AuditCheck:
    """Verify the whole chain, and that `known_hash` is in it. A broken one is a 409."""
    return cloud.audit.check(known_hash)
