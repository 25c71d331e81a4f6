"""The routes for cases."""

import hashlib
import secrets
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from crosscam.cases.export import export_zip
from crosscam.client.case_models import Case, CaseInfo, CaseRequest
from crosscam.client.models import Shares
from serve_app.access import Operator
from serve_app.access.stores import Records
from serve_app.context import Site
from serve_app.searches import read_search
from serve_app.site_routes import describe_site

router = APIRouter(prefix="/v1/cases", tags=["cases"])

_ZIP = "application/zip"


@router.post("", status_code=201)
def save_case(body: CaseRequest, user: Operator, site: Site, records: Records) -> CaseInfo:
    """Keep a search's query and confirmed matches, for those who may open the search."""
    search = read_search(site, user, body.search_id)
    about = describe_site(site, user)
    matches = [result for result in search.results if result.verdict == "confirmed"]
    cameras = {search.query.camera, *(match.camera for match in matches)}
    case = Case(
        **dict(body),
        case_id=secrets.token_hex(8),
        owner=user.name,
        shared_with=sorted({search.owner, *search.shared_with} - {user.name}),
        saved=datetime.now(UTC),
        match_count=len(matches),
        searched_by=search.owner,
        reason=search.reason,
        query=search.query,
        cost=search.last_round.cost,
        site=about.name,
        simulated=about.simulated,
        zone=about.zone,
        backbone=about.backbone,
        fingerprint=search.fingerprint,
        model_version=search.model_version,
        query_image=search.query_image,
        matches=sorted(matches, key=lambda match: match.time),
        zones={camera: site.config.zone_of(camera) for camera in cameras if camera},
    )
    return records.changes.save_case(case)


@router.get("")
def list_cases(user: Operator, records: Records) -> list[CaseInfo]:
    """Return the cases that the caller may open, newest first."""
    return records.cases.visible(user)


@router.get("/{case_id}")
def read_case(case_id: str, user: Operator, records: Records) -> Case:
    """Return a case with its crops."""
    case = records.cases.read(user, case_id)
    records.audit.record(user.name, "read case", case=case_id)
    return case


@router.get("/{case_id}/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
def export_case(case_id: str, user: Operator, records: Records) -> Response:
    """Return a zip of the crops, CSV, JSON, a printable report and their hashes."""
    content = export_zip(records.cases.read(user, case_id), user.name)
    digest = hashlib.sha256(content).hexdigest()
    records.audit.record(user.name, "export case", case=case_id, sha256=digest)
    headers = {"content-disposition": f'attachment; filename="case-{case_id}.zip"'}
    return Response(content, media_type=_ZIP, headers=headers)


@router.put("/{case_id}/shares")
def share_case(case_id: str, body: Shares, user: Operator, records: Records) -> CaseInfo:
    """Set who, besides its owner, may open a case."""
    return records.changes.share_case(user, case_id, body.users)


@router.delete("/{case_id}", status_code=204)
def delete_case(case_id: str, user: Operator, records: Records) -> None:
    """Delete a case and its crops."""
    records.changes.delete_case(user, case_id)
