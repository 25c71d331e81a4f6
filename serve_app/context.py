"""What a route works with: `def route(site: Site)`."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Request

from actors.cloud import Cloud, StoreProxy
from actors.network import Network
from crosscam.access.roles import User
from crosscam.backbones import load_backbone
from crosscam.cloud.fitter import Fitter
from crosscam.cloud.model_store import ModelStore
from crosscam.config import SiteConfig
from crosscam.errors import NotFoundError
from crosscam.sightings import Crop
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel
from crosscam.times import parse_time
from serve_app.state import CloudState


def _run_here(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


class SiteContext:
    """A replica's view of the site. It is shared by the replica's threads.

    Args:
        run_apart: Runs a long and heavy function, such as a fit, outside of this replica.
    """

    def __init__(
        self,
        folder: SiteFolder,
        network: Network,
        cloud: Cloud[CloudState],
        run_apart: Callable[..., Any] = _run_here,
    ) -> None:
        self.folder = folder
        self.network = network
        self.cloud = cloud
        self.backbone = load_backbone(network.config.backbone)
        audit: Any = StoreProxy(cloud, "audit")
        self.models = ModelStore(folder, self.backbone, audit, network.hosts.publish_model)
        trails = StoreProxy(cloud, "confirmations").trails
        count = StoreProxy(cloud, "metrics").record
        self.fitter = Fitter(folder, self.models, network, trails, count, run_apart)

    @property
    def config(self) -> SiteConfig:
        """The present settings."""
        return self.network.config

    def model(self) -> SiteModel | None:
        """Return the site model. Replicas run on the head, so each sees its file change."""
        return self.models.current()

    def push_model(self) -> None:
        """Have the cameras take up the model that is on file now, and not in their next round."""
        self.models.current()
        self.network.load_model()

    def check_camera(self, user: User, camera: str) -> None:
        """Refuse a camera that the site lacks and one that the user may not see, both alike."""
        if camera not in self.config.cameras or not user.sees(camera):
            raise NotFoundError(f"the site has no camera {camera!r}")

    def seconds(self, time: datetime | None, camera: str | None) -> float | None:
        """Return a request's time in UTC seconds; one with no zone is read in the camera's."""
        return None if time is None else parse_time(time, self.config.zone_of(camera))


def moment(seconds: float | None) -> datetime | None:
    """Return UTC seconds as a reply's time."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def shown(crop: Crop) -> dict[str, Any]:
    """Return what a reply says of an uploaded sighting."""
    names = ("camera", "id", "image", "track", "source", "offset_s", "box")
    return {name: getattr(crop, name) for name in names} | {"time": moment(crop.time)}


async def _site(request: Request) -> SiteContext:
    return request.app.state.site


Site = Annotated[SiteContext, Depends(_site)]
