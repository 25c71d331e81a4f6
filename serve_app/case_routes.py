"""The routes for cases."""

import io
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from crosscam.client.case_models import (
    QUERY_VISIT,
    Addition,
    Case,
    CaseInfo,
    CaseRequest,
    PublicKey,
    ReopenRequest,
    VisitNote,
)
from crosscam.client.clip_models import Clip
from crosscam.client.models import RoundReply
from crosscam.client.open_search_models import Shares
from serve_app.access import Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/cases", tags=["cases"])

_ZIP = "application/zip"
_CHUNK_BYTES = 2**18


@router.post("", status_code=201)
def save_case(body: CaseRequest, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Keep a search's query, answers and clips, for those who may open the search."""
    return cloud.cases.save(user, body)


@router.get("")
def list_cases(user: Operator, cloud: TheCloud) -> list[CaseInfo]:
    """Return the cases that the caller may open, newest first."""
    return cloud.cases.visible(user)


@router.get("/key")
def read_public_key(user: Operator, cloud: TheCloud) -> PublicKey:
    """Return the key that verifies this site's exports."""
    return cloud.cases.public_key()


@router.get("/{case_id}")
def read_case(case_id: str, user: Operator, cloud: TheCloud) -> Case:
    """Return a case with its crops."""
    case = cloud.cases.read(user, case_id)
    cloud.playback.link(case.matches)
    return case


@router.get("/{case_id}/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
def export_case(
    case_id: str,
    user: Operator,
    cloud: TheCloud,
    blur: Annotated[bool, Query(description="Blur other people in the video.")] = True,
) -> Response:
    """Return a signed zip of the crops, the video, CSV, JSON and a printable report."""
    file = cloud.cases.export(user, case_id, blur)
    headers = {
        "content-disposition": f'attachment; filename="case-{case_id}.zip"',
        "content-length": str(file.seek(0, io.SEEK_END)),
    }
    return StreamingResponse(_chunks(file), media_type=_ZIP, headers=headers)


@router.get("/{case_id}/clip")
def read_case_clip(
    case_id: str,
    user: Operator,
    cloud: TheCloud,
    visit: Annotated[str, Query(description="A match's `visit`, or `query`.")] = QUERY_VISIT,
    start: Annotated[datetime | None, Query(description="Another part's start.")] = None,
) -> Clip:
    """Return the case's own copy of a visit's clip, with nobody blurred. It is audited."""
    return cloud.cases.clip(user, case_id, visit, start)


@router.post("/{case_id}/searches", status_code=201)
def reopen_case(case_id: str, body: ReopenRequest, user: Operator, cloud: TheCloud) -> RoundReply:
    """Start a search whose first round is the case's answers, and return its second."""
    return cloud.playback.linked(cloud.cases.reopen(user, case_id, body))


@router.post("/{case_id}/matches")
def add_to_case(case_id: str, body: Addition, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Bring a case up to date with the answers of a search that reopened it."""
    return cloud.cases.add(user, case_id, body)


@router.post("/{case_id}/fetch")
def fetch_for_case(case_id: str, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Ask the cameras again for the clips, and the crops' sources, that a case lacks."""
    return cloud.cases.fetch(user, case_id)


@router.put("/{case_id}/notes")
def note_visit(case_id: str, body: VisitNote, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Set the note on one of a case's visits."""
    return cloud.cases.note(user, case_id, body)


@router.put("/{case_id}/shares")
def share_case(case_id: str, body: Shares, user: Operator, cloud: TheCloud) -> CaseInfo:
    """Set who, besides its owner, may open a case."""
    return cloud.cases.share(user, case_id, body.users)


@router.delete("/{case_id}", status_code=204)
def delete_case(case_id: str, user: Operator, cloud: TheCloud) -> None:
    """Delete a case with its crops and video, and close the searches that reopened it."""
    cloud.cases.delete(user, case_id)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
