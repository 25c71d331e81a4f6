"""What the cloud does unasked: expiry, erasures for cameras that were away, and the model."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from crosscam.config import MB
from crosscam.errors import CrosscamError
from serve_app import erasing
from serve_app.context import SiteContext
from serve_app.state import CloudState

_TICK_S = 1.0
_EXPIRE_EVERY_S = 10.0
#: A node can come back with an older gallery than it had, as from an image of its disk.
_ASK_CAMERAS_EVERY_S = 60.0

log = logging.getLogger(__name__)


class Housekeeper:
    """Runs beside the state. It holds the state's lock only in calls, never while cameras work."""

    def __init__(self, site: SiteContext) -> None:
        self._site = site
        self._pushed = site.models.stamp()
        self._expired_at = -math.inf
        self._asked_at = time.monotonic()
        site.cloud.run(_close_other_backbones, site.backbone.fingerprint)

    def start(self) -> None:
        """Keep house on a thread, for as long as the process lives."""
        threading.Thread(target=self._run, name="housekeeping", daemon=True).start()

    def expire(self) -> None:
        """Close idle searches, and drop the copies of sightings that are past retention."""
        config = self._site.config
        self._site.cloud.run(_expire, config.search.idle_expiry_s, config.retention_s)

    def deliver_erasures(self) -> None:
        """Pass on the erasures that a camera, or the cloud's own stores, have not carried out."""
        _attempt(lambda: self._site.cloud.run(erasing.catch_up))
        doubted: Sequence[str] = ()
        if time.monotonic() - self._asked_at > _ASK_CAMERAS_EVERY_S:
            self._asked_at, doubted = time.monotonic(), self._site.network.names()
        erasing.deliver(self._site, self._site.cloud.run(_behind, doubted))

    def refill_reserve(self) -> None:
        """Hold back room on the head's disk, or take back what was given up while it was full."""
        limits = self._site.config.limits
        self._site.cloud.run(_refill, limits.reserve_mb * MB, limits.min_free_disk_mb * MB)

    def _expire_when_due(self) -> None:
        if time.monotonic() - self._expired_at > _EXPIRE_EVERY_S:
            self._expired_at = time.monotonic()
            self.expire()

    def _push_model(self) -> None:
        """A replica may have died between storing a model and handing it out."""
        if (stamp := self._site.models.stamp()) != self._pushed:
            self._site.push_model()
            self._pushed = stamp

    def _run(self) -> None:
        jobs = self.deliver_erasures, self._push_model, self._expire_when_due, self.refill_reserve
        while True:
            for job in jobs:
                _attempt(job)
            time.sleep(_TICK_S)


def _attempt(job: Callable[[], None]) -> None:
    try:
        job()
    except CrosscamError as error:
        log.warning("housekeeping must wait: %s", error)
    except Exception:
        log.exception("housekeeping failed")


def _refill(state: CloudState, full_bytes: int, leave_free_bytes: int) -> None:
    state.reserve.refill(full_bytes, leave_free_bytes)


def _behind(state: CloudState, doubted: Sequence[str]) -> list[str]:
    return state.erasures.behind(set(doubted))


def _expire(state: CloudState, idle_s: float, retention_s: float | None) -> None:
    state.clock.save_when_due()
    for search_id in state.searches.idle(state.clock.wall_cutoff(idle_s)):
        state.searches.delete(search_id)
    if retention_s is not None:
        erasing.expire(state, state.clock.wall_cutoff(retention_s))
    state.scrub()


@erasing.despite_damage
def _close_other_backbones(state: CloudState, fingerprint: str) -> None:
    for info in state.searches.infos():
        if info.fingerprint != fingerprint:
            state.searches.delete(info.search_id)
