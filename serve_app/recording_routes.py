"""The routes by which a camera knows its recordings."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from crosscam.records.recordings import Ending, Enrolment, NewRecording, Recording
from serve_app.access import Ingester, Viewer
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/cameras/{camera:path}/recordings", tags=["cameras"])


@router.post("")
def enrol_recording(camera: str, new: NewRecording, user: Ingester, cloud: TheCloud) -> Enrolment:
    """Announce a recording before its sightings. One that is known with another start is a 409."""
    return cloud.recordings.enrol(user, camera, new)


@router.post("/finished", status_code=204)
def finish_recording(camera: str, ending: Ending, user: Ingester, cloud: TheCloud) -> None:
    """Say that all of a recording's sightings are stored. A copy that it replaces is deleted."""
    cloud.recordings.finish(user, camera, ending)


@router.get("")
def list_recordings(
    camera: str,
    user: Viewer,
    cloud: TheCloud,
    before: Annotated[datetime | None, Query(description="Only those that began earlier.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Recording]:
    """Return a camera's recordings with their hashes and starts, the latest first."""
    return cloud.recordings.latest(user, camera, before, limit)
