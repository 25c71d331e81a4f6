"""The route that Prometheus scrapes."""

from typing import TYPE_CHECKING

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from crosscam.monitoring.conditions import conditions
from crosscam.monitoring.exposition import exposition
from crosscam.monitoring.model import model_metrics
from crosscam.monitoring.totals import Snapshot
from serve_app.access import Monitor
from serve_app.condition_routes import head_clock
from serve_app.context import Site

if TYPE_CHECKING:
    from serve_app.state import CloudState

router = APIRouter(tags=["monitoring"])


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(site: Site, user: Monitor) -> PlainTextResponse:
    """The whole site's metrics, whichever replica answers, in Prometheus's text format."""
    cameras = site.network.status()
    found = conditions(site.folder, site.config, site.cloud.run(head_clock), cameras)
    model = model_metrics(site.models.info(), site.fitter.info())
    page = exposition(site.cloud.run(_snapshot), cameras, site.folder.path, found, model)
    return PlainTextResponse(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _snapshot(state: "CloudState") -> Snapshot:
    return state.metrics.snapshot()
