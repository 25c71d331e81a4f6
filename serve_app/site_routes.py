"""The route for the site's description."""

from fastapi import APIRouter

from crosscam.access.roles import User
from crosscam.client.site_models import FittingInfo, ModelInfo, SiteInfo
from crosscam.client.wire import SightingRef
from serve_app.access import Viewer
from serve_app.context import Site, SiteContext
from serve_app.queries import LIVE_STRATEGIES

router = APIRouter(prefix="/v1", tags=["site"])


def describe_site(site: SiteContext, user: User) -> SiteInfo:
    """Return the site as far as the user may see it."""
    config = site.config
    return SiteInfo(
        name=config.name,
        zone=config.zone,
        simulated=config.simulated,
        backbone=site.backbone.fingerprint.partition("@")[0],
        fingerprint=site.backbone.fingerprint,
        budget=config.search.budget,
        strategy=config.search.strategy.name,
        strategies=LIVE_STRATEGIES,
        model=_visible(site.models.info(), user),
        fitting=_fitting(site, user),
        sample_queries=[
            SightingRef(**dict(query)) for query in config.sample_queries if user.sees(query.camera)
        ],
    )


@router.get("/site")
def read_site(user: Viewer, site: Site) -> SiteInfo:
    """Return the site's settings, its model with the links and clock faults, and its fits."""
    return describe_site(site, user)


def _visible(info: ModelInfo | None, user: User) -> ModelInfo | None:
    if info:
        info.cameras = [camera for camera in info.cameras if user.sees(camera)]
        info.links = [k for k in info.links if user.sees(k.source) and user.sees(k.target)]
        info.clocks = [clock for clock in info.clocks if user.sees(clock.camera)]
    return info


def _fitting(site: SiteContext, user: User) -> FittingInfo:
    """When the site fits, and how that ends, tells of all cameras' galleries."""
    info = site.fitter.info()
    return info if user.cameras is None else FittingInfo(state=info.state)
