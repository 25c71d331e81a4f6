"""The routes for the site as a whole."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from crosscam.client.site_models import (
    Condition,
    EraseReply,
    EraseRequest,
    SiteInfo,
    TrustReply,
    TrustRequest,
)
from serve_app.access import Admin, Monitor, Viewer
from serve_app.context import TheCloud

router = APIRouter()


@router.get("/v1/site", tags=["site"])
def read_site(user: Viewer, cloud: TheCloud) -> SiteInfo:
    """Return the site's settings, its model with the links and clock faults, and its fits."""
    return cloud.overview.site(user)


@router.get("/v1/conditions", tags=["site"])
def list_conditions(_: Admin, cloud: TheCloud) -> list[Condition]:
    """Return what needs attention: doubtful clocks, damaged files, a refused `site.yaml`."""
    return cloud.overview.conditions()


@router.post("/v1/clock/trust", tags=["site"])
def trust_clock(body: TrustRequest, user: Admin, cloud: TheCloud) -> TrustReply:
    """Say that the clocks are right. Expiry that was held after a long stop goes ahead."""
    return cloud.overview.trust_clocks(user, body.node)


@router.post("/v1/erasures", tags=["erasure"])
def erase(body: EraseRequest, user: Admin, cloud: TheCloud) -> EraseReply:
    """Erase sightings, their vectors and the cloud's copies, for good. Saved cases keep theirs.

    A camera that does not answer erases when it returns. A search that started from an erased
    sighting is closed.
    """
    return cloud.erasing.erase(user, body)


@router.get("/metrics", tags=["monitoring"], response_class=PlainTextResponse)
def metrics(_: Monitor, cloud: TheCloud) -> PlainTextResponse:
    """The whole site's metrics, whichever replica answers, in Prometheus's text format."""
    return PlainTextResponse(cloud.overview.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
