"""Fitting a running site, when an admin asks and when it is due. One fit runs at a time."""

import logging
import statistics
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from filelock import FileLock, Timeout

from crosscam.client.site_models import FitReply, FittingInfo, LastFit
from crosscam.cloud.models.info import check_info
from crosscam.cloud.models.schedule import PATIENCE_S, Baseline, Cause, LagWatch, Outcome, Schedule
from crosscam.cloud.models.store import SITE, ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import ConflictError, CrosscamError, InputError, StorageFullError
from crosscam.fitting.familiar import with_familiar
from crosscam.gallery.census import SLOT_S, Census
from crosscam.monitoring.events import SampleEvent
from crosscam.site_model import ClockFault, SiteModel

#: How long a fit waits for another to end. The client waits 300 s in all.
_WAIT_S = 180.0
_LONGEST_TICK_S = 10.0

Trails = list[list[tuple[str, float]]]

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    user: str
    cause: Cause | None
    limit: int
    seed: int
    #: Each live camera's steady lag.
    lags: dict[str, float]


class Fitter:
    """Runs fits for one process. Locks on the head keep it in turn with the others."""

    def __init__(self, stores: Stores, network: Network, models: ModelStore) -> None:
        self._stores, self._network, self.models = stores, network, models
        self._schedule, self._lags = Schedule(), LagWatch()

    def info(self) -> FittingInfo:
        """Say whether the site fits itself, whether it is fitting, and how its latest fit ended."""
        record, automatic = self.models.record(), self._network.config.fitting.automatic
        return FittingInfo(
            state="off" if not automatic else "paused" if record.paused else "on",
            running=self._running(),
            last=record.last_fit,
            previous=record.previous,
        )

    def fit(self, user: str, limit: int, seed: int) -> FitReply:
        """Fit for an admin. Raises InputError if the site is left without a model."""
        with self._turn("fit-request"), self._turn("fit", _WAIT_S):
            job = _Job(user, None, limit, seed, self.models.record().lags)
            return self._run(job, self._network.census(0))

    def step(self) -> None:
        """Look at the cameras, and fit if that is due."""
        now, config = time.time(), self._network.config
        if not config.fitting.automatic or (record := self.models.record()).paused:
            return
        last = last_seen = record.baseline
        if last and last.outcome == "accepted" and self.models.stamp() is None:
            last = None  # Someone has removed the model's file.
        cameras = self._network.census(now - last.at if last else 0)
        self._lags.observe(now, cameras)
        lags = record.lags | self._lags.steady
        if lags.keys() != record.lags.keys():
            with self.models.editing() as edited:
                edited.lags = lags | edited.lags
        jumped = self._lags.jumped(record.lags)
        if cause := self._schedule.due(now, cameras, config, last, jumped):
            with self._turn("fit", _WAIT_S):
                if self.models.record().baseline == last_seen:  # Or an admin's fit came first.
                    self._run(_Job(SITE, cause, config.fitting.sample, 0, lags), cameras)

    def keep_fitted(self) -> None:
        """Step for as long as the process lives. One process of a site does this."""
        while self._network.config.fitting.automatic:
            try:
                self.step()
            except StorageFullError as error:
                # The failure could not be noted either, so the schedule would fit again at once.
                log.warning("the site cannot keep a new model: %s", error)
                time.sleep(PATIENCE_S)
            except CrosscamError as error:
                log.warning("the site did not fit itself: %s", error)
            except Exception:
                log.exception("the site could not fit itself")
            time.sleep(min(self._network.config.fitting.settle_s / 2, _LONGEST_TICK_S))

    @contextmanager
    def _turn(self, name: str, wait_s: float = 0) -> Iterator[None]:
        """Hold a lock that ends with its holder's process."""
        try:
            held = FileLock(self._network.folder.run_dir / f"{name}.lock").acquire(wait_s)
        except Timeout:
            raise ConflictError("a fit is running already") from None
        with held:
            yield

    def _running(self) -> bool:
        try:
            with self._turn("fit"):
                return False
        except ConflictError:
            return True

    def _run(self, job: _Job, cameras: Mapping[str, Census]) -> FitReply:
        began, config, rival = time.time(), self._network.config, self.models.current()
        held = sum(camera.sightings for camera in cameras.values())

        def note(outcome: Outcome, reason: str, model: SiteModel | None = None) -> LastFit:
            fit = LastFit(
                ended=datetime.fromtimestamp(time.time(), UTC),
                cause=job.cause or "request",
                outcome=outcome,
                reason=reason,
                check=check_info(model),
            )
            with self.models.editing() as record:
                record.last_fit = fit
                if job.limit >= min(held, config.fitting.sample):
                    record.baseline = Baseline.of(cameras, config, began, outcome)
                    record.lags = job.lags
            return fit

        try:
            sample, missing = self._network.sample(job.limit, _clocks(rival, job.lags), job.seed)
            if sample is None:
                raise InputError("no camera that answered has any sightings to fit on")
            self._stores.count(SampleEvent(sample.nbytes))
            sample = with_familiar(sample, self.models.backbone)
            with self._stores.turn():
                trails = self._stores.confirmations.trails()
            work = partial(_fit, sample, self.models.backbone.fingerprint, trails, job.seed, rival)
            model = SiteModel.from_bytes(self._network.hosts.apart(work))
            assert model.check is not None
            if model.check.passed:
                self.models.install(job.user, model, rival, job.cause or "request")
        except Exception as error:
            reason = str(error) if isinstance(error, CrosscamError) else "see the site's log"
            outcome: Outcome = "declined" if isinstance(error, InputError) else "failed"
            note(outcome, f"{reason[:1].upper()}{reason[1:]}.")
            raise
        fit = note("accepted" if model.check.passed else "declined", model.check.reason, model)
        if (live := self.models.info()) is None:
            raise InputError(f"the fit was declined, so the site still has no model. {fit.reason}")
        return FitReply(
            **dict(fit),
            model=live,
            sampled=len(sample),
            confirmations=sum(len(trail) - 1 for trail in trails),
            missing=missing,
        )


def _clocks(model: SiteModel | None, lags: Mapping[str, float]) -> list[ClockFault]:
    """Return the model's clock faults, and those of other cameras that their lag gives away."""
    known = model.clocks if model else []
    usual = statistics.median_low(lags.values() or [0.0])
    return known + [
        ClockFault(camera=name, offset_s=usual - lags[name])
        for name in lags.keys() - {fault.camera for fault in known}
        if abs(usual - lags[name]) > SLOT_S
    ]


def _fit(
    sample: pa.Table, fingerprint: str, trails: Trails, seed: int, current: SiteModel | None
) -> bytes:
    from crosscam.fitting.fit import fit

    model = fit(sample, fingerprint=fingerprint, confirmed=trails, seed=seed, current=current)
    return model.to_bytes()
