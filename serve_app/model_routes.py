"""The routes that change the site model."""

from typing import Annotated

from fastapi import APIRouter, Body

from crosscam.client.site_models import FitReply, FitRequest, FittingInfo, ModelInfo
from serve_app.access import Admin
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/model", tags=["site"])


@router.put("")
def load_model(
    content: Annotated[bytes, Body(media_type="application/octet-stream")],
    user: Admin,
    cloud: TheCloud,
) -> ModelInfo:
    """Replace the site model with a file from `crosscam fit`, and pause self-fitting.

    Open searches go on with it.
    """
    return cloud.models.load(user.name, content)


@router.delete("", status_code=204)
def drop_model(user: Admin, cloud: TheCloud) -> None:
    """Go back to searching on appearance alone, and pause self-fitting."""
    cloud.models.drop(user.name)


@router.post("/put-back")
def put_back_model(user: Admin, cloud: TheCloud) -> ModelInfo:
    """Swap the site model with the one before it, and pause self-fitting."""
    return cloud.models.put_back(user.name)


@router.post("/resume")
def resume_fitting(user: Admin, cloud: TheCloud) -> FittingInfo:
    """Let the site fit itself again."""
    cloud.models.resume(user.name)
    return cloud.fitter.info()


@router.post("/fit")
def fit_model(body: FitRequest, user: Admin, cloud: TheCloud) -> FitReply:
    """Fit a model on a sample of the galleries and on confirmations, and use it if it is better.

    The sample holds embeddings and times, no crops, and is not kept. A fit that leaves the site
    without any model is a 422.
    """
    return cloud.fitter.fit(user.name, body.sample, body.seed)
