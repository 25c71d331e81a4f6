"""The site as a whole: its description, what needs attention, and its metrics."""

from collections.abc import Sequence

from crosscam.access.roles import User
from crosscam.camera.messages import CameraStatus
from crosscam.camera.requests import TrustClock
from crosscam.client.site_models import Condition, FittingInfo, SiteInfo, TrustReply
from crosscam.client.wire import SightingRef
from crosscam.cloud.follows.follows import Follows
from crosscam.cloud.models.fitter import Fitter
from crosscam.cloud.network import Network
from crosscam.cloud.searches.queries import LIVE_STRATEGIES
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import NotFoundError
from crosscam.monitoring.conditions import HEAD, conditions
from crosscam.monitoring.exposition import exposition
from crosscam.monitoring.model import model_metrics


class Overview:
    def __init__(self, stores: Stores, network: Network, fitter: Fitter, follows: Follows) -> None:
        self._stores, self._network, self._follows = stores, network, follows
        self._fitter, self._models = fitter, fitter.models

    def site(self, user: User) -> SiteInfo:
        """Return the site as far as the user may see it."""
        config, fingerprint = self._network.config, self._models.backbone.fingerprint
        if model := self._models.info():
            model.cameras = [camera for camera in model.cameras if user.sees(camera)]
            model.links = [k for k in model.links if user.sees(k.source) and user.sees(k.target)]
            model.clocks = [clock for clock in model.clocks if user.sees(clock.camera)]
        fitting = self._fitter.info()
        samples = (query for query in config.sample_queries if user.sees(query.camera))
        return SiteInfo(
            name=config.name,
            zone=config.zone,
            simulated=config.simulated,
            backbone=fingerprint.partition("@")[0],
            fingerprint=fingerprint,
            subject=config.sees,
            budget=config.search.budget,
            strategy=config.search.strategy.name,
            strategies=LIVE_STRATEGIES,
            model=model,
            clips=config.clips,
            plan=self._stores.plan.read(image=False),
            # When the site fits, and how that ends, tells of all cameras' galleries.
            fitting=fitting if user.cameras is None else FittingInfo(state=fitting.state),
            sample_queries=[SightingRef(**dict(query)) for query in samples],
        )

    def conditions(self, cameras: Sequence[CameraStatus] | None = None) -> list[Condition]:
        """Return what needs an admin's attention."""
        with self._stores.turn():
            clock = self._stores.clock()
            clock.save_when_due()
        network = self._network
        cameras = cameras or network.status()
        found = conditions(network.folder, network.config, clock.status(), cameras)
        return [*found, *self._follows.state().conditions()]

    def metrics(self) -> bytes:
        """Return the whole site's metrics, in Prometheus's text format."""
        cameras = self._network.status()
        with self._stores.turn():
            totals = self._stores.searches.totals.snapshot()
        model = model_metrics(self._models.info(), self._fitter.info())
        gauges = [*model, *self._follows.state().metrics()]
        return exposition(
            totals, cameras, self._network.folder.path, self.conditions(cameras), gauges
        )

    def trust_clocks(self, user: User, node: str | None) -> TrustReply:
        """End the holds on expiry on one node, or on all."""
        nodes = {name: each.node or HEAD for name, each in self._network.config.cameras.items()}
        if node not in (None, HEAD, *nodes.values()):
            raise NotFoundError(f"no camera is on a node {node!r}")
        with self._stores.turn():
            self._stores.audit.record(user.name, "trust clock", node=node)
            if node in (None, HEAD):
                self._stores.clock().trust()
        cameras = tuple(name for name, its_node in nodes.items() if node in (None, its_node))
        done = self._network.each(TrustClock(cameras))
        return TrustReply(missing=[name for name in cameras if name not in done])
