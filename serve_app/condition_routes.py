"""The routes that show an admin what needs attention, and take their word on a clock."""

from fastapi import APIRouter

from crosscam.access.roles import User
from crosscam.client.site_models import Condition, TrustReply, TrustRequest
from crosscam.errors import NotFoundError
from crosscam.monitoring.conditions import HEAD, conditions
from crosscam.retention import ClockStatus
from serve_app.access import Admin
from serve_app.context import Site
from serve_app.state import CloudState

router = APIRouter(prefix="/v1", tags=["site"])


@router.get("/conditions")
def list_conditions(_: Admin, site: Site) -> list[Condition]:
    """Return what needs attention: doubtful clocks, damaged files, a refused `site.yaml`."""
    return conditions(site.folder, site.config, site.cloud.run(head_clock), site.network.status())


@router.post("/clock/trust")
def trust_clock(body: TrustRequest, user: Admin, site: Site) -> TrustReply:
    """Say that the clocks are right. Expiry that was held after a long stop goes ahead."""
    nodes = {name: camera.node or HEAD for name, camera in site.config.cameras.items()}
    if body.node not in (None, HEAD, *nodes.values()):
        raise NotFoundError(f"no camera is on a node {body.node!r}")
    site.cloud.run(_trust, user, body.node)
    cameras = [name for name, node in nodes.items() if body.node in (None, node)]
    return TrustReply(missing=site.network.trust_clocks(cameras))


def head_clock(state: CloudState) -> ClockStatus:
    return state.clock.status()


def _trust(state: CloudState, user: User, node: str | None) -> None:
    state.audit.record(user.name, "trust clock", node=node)
    if node in (None, HEAD):
        state.clock.trust()
