"""The routes for cases."""

from fastapi import APIRouter, Response

from crosscam.client.case_models import Case, CaseInfo, CaseRequest
from crosscam.client.open_search_models import Shares
from serve_app.access import Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/cases", tags=["cases"])

_ZIP = "application/zip"


@router.post("", status_code=201)
def save_case(body: CaseRequest, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Keep a search's query and confirmed matches, for those who may open the search."""
    return cloud.cases.save(user, body)


@router.get("")
def list_cases(user: Operator, cloud: TheCloud) -> list[CaseInfo]:
    """Return the cases that the caller may open, newest first."""
    return cloud.cases.visible(user)


@router.get("/{case_id}")
def read_case(case_id: str, user: Operator, cloud: TheCloud) -> Case:
    """Return a case with its crops."""
    case = cloud.cases.read(user, case_id)
    cloud.playback.link(case.matches)
    return case


@router.get("/{case_id}/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
def export_case(case_id: str, user: Operator, cloud: TheCloud) -> Response:
    """Return a zip of the crops, CSV, JSON, a printable report and their hashes."""
    content = cloud.cases.export(user, case_id)
    headers = {"content-disposition": f'attachment; filename="case-{case_id}.zip"'}
    return Response(content, media_type=_ZIP, headers=headers)


@router.put("/{case_id}/shares")
def share_case(case_id: str, body: Shares, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Set who, besides its owner, may open a case."""
    return cloud.cases.share(user, case_id, body.users)


@router.delete("/{case_id}", status_code=204)
def delete_case(case_id: str, user: Operator, cloud: TheCloud) -> None:
    """Delete a case and its crops."""
    cloud.cases.delete(user, case_id)
