"""The routes for the video that cameras keep of their visits."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from crosscam.client.clip_models import Clip, SegmentReply
from crosscam.clips.segments import Segment
from serve_app.access import Ingester, Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/cameras/{camera:path}", tags=["clips"])


@router.get("/clip")
def view_clip(
    camera: str,
    user: Operator,
    cloud: TheCloud,
    sighting_id: Annotated[str, Query(alias="id", description="Any sighting of the visit.")],
    start: Annotated[
        datetime | None, Query(description="For another part: a clip's `earlier` or `later`.")
    ] = None,
) -> Clip:
    """Return the video of a sighting's visit, with the boxes in each frame. It is audited.

    If there is none, the reply is a 404 that says why.
    """
    return cloud.clips.view(user, camera, sighting_id, start)


@router.post("/segments")
def add_segment(camera: str, segment: Segment, user: Ingester, cloud: TheCloud) -> SegmentReply:
    """Store a few seconds of video, as `crosscam ingest` cuts them. A retry changes nothing."""
    return SegmentReply(stored=cloud.clips.add(user, camera, segment))
