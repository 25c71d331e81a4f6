"""The routes that help to mark a target in a photo."""

from fastapi import APIRouter

from crosscam.client.photo_models import FoundBoxes, Photo, Preview
from serve_app.access import Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/photos", tags=["photos"])


@router.post("/preview")
def preview_photo(body: Photo, _: Operator, cloud: TheCloud) -> Preview:
    """Return a photo's size, and a picture of it that any browser can show."""
    return cloud.photos.preview(body.image)


@router.post("/boxes")
def find_boxes(body: Photo, user: Operator, cloud: TheCloud) -> FoundBoxes:
    """Have a camera's detector find the people or vehicles in a photo. It downloads nothing."""
    return cloud.photos.boxes(user, body.image)
