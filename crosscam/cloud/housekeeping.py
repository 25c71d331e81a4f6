"""What the cloud does unasked: expiry, erasures for cameras that were away, and the model."""

import math
import threading
import time
from queue import SimpleQueue

from crosscam.cloud import copies
from crosscam.cloud.attempts import attempt
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows.follower import Follower
from crosscam.cloud.hosts import Hosts
from crosscam.config import MB
from crosscam.following.messages import Heard

_TICK_S = 1.0
_EXPIRE_EVERY_S = 10.0
#: A node can come back with an older gallery than it had, as from an image of its disk.
_ASK_CAMERAS_EVERY_S = 60.0


class Housekeeper:
    """One process of a site has it."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self._stores, self._network = cloud, cloud.stores, cloud.network
        self._pushed = cloud.models.stamp()
        self._expired_at, self._asked_at = -math.inf, time.monotonic()
        with self._stores.turn():
            copies.despite_damage(self._close_other_backbones)()

    def run(self, over: threading.Event) -> None:
        while not over.wait(_TICK_S):
            self.tick()

    def tick(self) -> None:
        """Do each job that is due."""
        for job in (self.deliver_erasures, self._push_model, self.refill_reserve):
            attempt(job)
        if time.monotonic() - self._expired_at > _EXPIRE_EVERY_S:
            attempt(self.expire)

    def expire(self) -> None:
        """Close idle searches, and drop the copies of sightings that are past retention."""
        config, stores = self._network.config, self._stores
        self._expired_at = time.monotonic()
        with stores.turn():
            clock = stores.clock()
            clock.save_when_due()
            idle = stores.searches.idle(clock.wall_cutoff(config.search.idle_expiry_s))
            for search_id in set(idle) - stores.searches.follows.running():
                stores.searches.delete(search_id)
            if config.retention_s is not None:
                copies.expire(stores, clock.wall_cutoff(config.retention_s))
            # A backup that kept deleted rows in a log may have let go of it by now.
            for store in (stores.searches, stores.confirmations, stores.database):
                store.scrub()
        stores.case_clips.sweep(stores.cases.clip_hashes)

    def deliver_erasures(self) -> None:
        """Pass on the erasures that a camera, or the cloud's own stores, have not carried out."""
        doubted = set[str]()
        if time.monotonic() - self._asked_at > _ASK_CAMERAS_EVERY_S:
            self._asked_at, doubted = time.monotonic(), set(self._network.names())
        with self._stores.turn():
            attempt(lambda: copies.catch_up(self._stores))
            behind = self._stores.erasures.behind(doubted)
        self.cloud.erasing.deliver(behind)

    def refill_reserve(self) -> None:
        """Hold back room on the head's disk, or take back what was given up while it was full."""
        limits = self._network.config.limits
        self._stores.reserve.refill(limits.reserve_mb * MB, limits.min_free_disk_mb * MB)

    def _push_model(self) -> None:
        """A replica may have died between storing a model and handing it out."""
        if (stamp := self.cloud.models.stamp()) != self._pushed:
            self._network.load_model()
            self._pushed = stamp

    def _close_other_backbones(self) -> None:
        for info in self._stores.searches.infos():
            if info.fingerprint != self.cloud.models.backbone.fingerprint:
                self._stores.searches.delete(info.search_id)


def keep_house(hosts: Hosts, calls: SimpleQueue[Heard]) -> None:
    """Keep house, run the follows and fit the site, for as long as the process lives."""
    while not (keeper := attempt(lambda: Housekeeper(Cloud(hosts)))):
        time.sleep(_EXPIRE_EVERY_S)
    threading.Thread(target=keeper.cloud.fitter.keep_fitted, daemon=True).start()
    threading.Thread(target=keeper.cloud.searches.colours.keep_fresh, daemon=True).start()
    Follower(keeper.cloud, calls).start(threading.Event())
    keeper.tick()
    keeper.run(threading.Event())
