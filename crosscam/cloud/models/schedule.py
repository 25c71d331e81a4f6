"""When a site fits itself. Nothing here reads a clock or a file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from crosscam.config import SiteConfig
from crosscam.gallery.census import Census

#: With fewer sightings, a fit has little hope of passing its check.
FEWEST_SIGHTINGS = 1500
#: How long a fit that is due waits for ingest to settle, or for a camera to come back.
PATIENCE_S = 900.0
RETRY_S = 3600.0
#: A live camera's least lag is taken over periods of this length. It is steady if two in a row
#: agree to within `_JUMP_S`, which old footage that is being imported never does.
LAG_PERIOD_S = 900.0
_JUMP_S = 60.0
#: The growth that calls for a fit, once ingest has settled: after a fit that went live, and after
#: one that did not. While ingest goes on it takes more, so that an import costs few fits.
_GROWTH, _GROWTH_AFTER_DECLINE, _GROWTH_IN_INGEST = 1.1, 1.25, 2.0
#: A camera is new to the model if it has this many sightings, and so many times its earlier ones.
_FEWEST_ON_A_CAMERA, _CAMERA_GROWTH = 100, 4
#: The model is old, whatever its age, once this share of the sightings arrived after its fit.
_RENEWED = 0.9

Cause = Literal["first", "growth", "camera", "clock", "age", "retry"]
Outcome = Literal["accepted", "declined", "failed"]


class Baseline(BaseModel):
    """The site as it was at the latest fit that had a full sample, and how that fit ended."""

    at: float
    outcome: Outcome
    #: Whether ingest had settled.
    settled: bool
    #: Of the cameras that answered.
    sightings: dict[str, int]
    #: The cameras' `clock_offset_s` settings, which move their stored sightings.
    offsets: dict[str, float]

    @classmethod
    def of(
        cls, cameras: Mapping[str, Census], config: SiteConfig, at: float, outcome: Outcome
    ) -> "Baseline":
        return cls(
            at=at,
            outcome=outcome,
            settled=_settled(cameras, config),
            sightings={name: each.sightings for name, each in cameras.items() if each.sightings},
            offsets={name: each.clock_offset_s for name, each in config.cameras.items()},
        )


@dataclass
class LagWatch:
    """Notices a live camera's clock move, from how late its sightings seem to arrive."""

    #: Each camera's latest steady lag.
    steady: dict[str, float] = field(default_factory=dict)
    _began: float = -math.inf
    _least: dict[str, float] = field(default_factory=dict)
    _earlier: dict[str, float] = field(default_factory=dict)

    def observe(self, now: float, cameras: Mapping[str, Census]) -> None:
        if now - self._began >= LAG_PERIOD_S:
            for name, lag_s in self._least.items():
                if abs(lag_s - self._earlier.get(name, math.inf)) <= _JUMP_S:
                    self.steady[name] = lag_s
            self._earlier |= self._least
            self._began, self._least = now, {}
        for name, camera in cameras.items():
            if camera.quiet_s < now - self._began:
                self._least[name] = min(camera.lag_s, self._least.get(name, math.inf))

    def jumped(self, known: Mapping[str, float]) -> bool:
        """Say whether any camera's steady lag is no longer the known one."""
        return any(abs(lag - known.get(name, lag)) > _JUMP_S for name, lag in self.steady.items())


@dataclass
class Schedule:
    """Decides, at each look at the cameras, whether to fit now."""

    _due_since: float | None = None

    def due(
        self,
        now: float,
        cameras: Mapping[str, Census],
        config: SiteConfig,
        last: Baseline | None,
        jumped: bool,
    ) -> Cause | None:
        """Return why to fit now, if at all. `cameras` are those that answered."""
        cause = _cause(now, cameras, config, last, jumped)
        if cause is None:
            self._due_since = None
            return None
        if self._due_since is None:
            self._due_since = now
        expected = config.cameras.keys() & last.sightings if last else config.cameras.keys()
        ready = _settled(cameras, config) and expected <= cameras.keys()
        if not ready and now - self._due_since < PATIENCE_S:
            return None
        self._due_since = None
        return cause


def _settled(cameras: Mapping[str, Census], config: SiteConfig) -> bool:
    return all(camera.quiet_s >= config.fitting.settle_s for camera in cameras.values())


def _cause(
    now: float,
    cameras: Mapping[str, Census],
    config: SiteConfig,
    last: Baseline | None,
    jumped: bool,
) -> Cause | None:
    total = sum(camera.sightings for camera in cameras.values())
    if total < FEWEST_SIGHTINGS:
        return None
    if last is None:
        return "first"
    fresh = sum(camera.fresh for camera in cameras.values())
    before = {name: last.sightings.get(name, 0) for name in cameras}
    if not _settled(cameras, config):
        growth = _GROWTH_IN_INGEST
    elif not last.settled:
        growth = 1.0
    else:
        growth = _GROWTH if last.outcome == "accepted" else _GROWTH_AFTER_DECLINE
    offsets = {name: camera.clock_offset_s for name, camera in config.cameras.items()}
    aged = now - last.at >= config.fitting.max_age_days * 86_400
    causes: dict[Cause, bool] = {
        "camera": any(
            camera.sightings >= max(_FEWEST_ON_A_CAMERA, _CAMERA_GROWTH * before[name])
            for name, camera in cameras.items()
        ),
        "clock": jumped or any(offsets.get(name, s) != s for name, s in last.offsets.items()),
        "growth": total > growth * sum(before.values()),
        "age": fresh >= _RENEWED * total or (aged and fresh > 0),
        "retry": last.outcome == "failed" and now - last.at >= RETRY_S,
    }
    return next((cause for cause, holds in causes.items() if holds), None)
