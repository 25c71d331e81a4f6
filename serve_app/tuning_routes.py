"""The routes by which `crosscam tune` draws a site's crops."""

from fastapi import APIRouter, Response

from crosscam.client.arrow import write_stream
from crosscam.client.tuning_models import SightingIds, TuningSample
from crosscam.client.wire import ARROW_STREAM
from serve_app.access import Admin
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/tuning", tags=["site"])


class _Arrow(Response):
    media_type = ARROW_STREAM


@router.post("/sample", response_class=_Arrow)
def draw_tuning_sample(body: TuningSample, user: Admin, cloud: TheCloud) -> Response:
    """Return a sample of sightings, with embeddings and without crops. It is audited."""
    return _Arrow(write_stream(cloud.tuning.sample(user, body)))


@router.post("/crops", response_class=_Arrow)
def take_tuning_crops(body: SightingIds, user: Admin, cloud: TheCloud) -> Response:
    """Return the crops of at most 500 sightings. It is audited, and the site keeps no copy."""
    return _Arrow(write_stream(cloud.tuning.crops(user, body)))


@router.post("/remaining")
def still_stored(body: SightingIds, user: Admin, cloud: TheCloud) -> SightingIds:
    """Return those of the sightings that a camera says it still has."""
    return cloud.tuning.remaining(body)
