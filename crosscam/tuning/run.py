"""One run of tuning.

Each epoch guesses which crops show one object, from their looks, cameras and times, and trains
the backbone to tell those objects apart. A better backbone makes a better guess for the next.
"""

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.backbones import Backbone, tuned
from crosscam.backbones.torch_programs import TorchBackbone
from crosscam.errors import InputError
from crosscam.files import write_whole
from crosscam.tuning.batches import BATCH, batches
from crosscam.tuning.check import check
from crosscam.tuning.checkpoint import Checkpoint, checkpoint_of, read_checkpoint
from crosscam.tuning.crops import Crops, pixels_of, places, vectors_of
from crosscam.tuning.guessing import Guess, guess, hold_out, to_learn
from crosscam.tuning.pace import Pace
from crosscam.tuning.schedule import Schedule, rate
from crosscam.tuning.settings import Outcome, Settings
from crosscam.tuning.trainer import Trainer

_SAVE_EVERY_S = 30.0

StillThere = Callable[[pa.Table], NDArray[np.bool_]]


class Run:
    """Making one raises all that can be known of its failure before any crop is read.

    A run that was interrupted goes on from its checkpoint.

    Attributes:
        most_crops: How many to give to `tune`: `settings.sample`, if the budget allows.
    """

    def __init__(self, original: Backbone, out: Path, settings: Settings) -> None:
        self._original, self._out, self._settings = original, out, settings
        self._rng, self._began = np.random.default_rng(settings.seed), time.monotonic()
        tempfile.TemporaryFile(dir=out.parent).close()
        self._model, steps = original.graph()
        if earlier := read_checkpoint(checkpoint_of(out), original.fingerprint):
            settings.say(f"Resuming, with {earlier.done:.0%} of the training done")
            self._state, self._pace = earlier, None
            self._began -= earlier.spent_s
        else:
            self._pace = Pace(self._model, steps, settings.scale)
            most = self._pace.most_crops(self._left_s)
            self._state = Checkpoint(original=original.fingerprint, size=steps, most_crops=most)
            if isinstance(original, tuned.Tuned):
                self._state.expose(original.about.familiar, 1)
        self.most_crops = min(self._state.most_crops, settings.sample)

    @property
    def _spent_s(self) -> float:
        return time.monotonic() - self._began

    @property
    def _left_s(self) -> float:
        return self._settings.budget_s - self._spent_s

    def tune(self, table: pa.Table, still_there: StillThere | None = None) -> Outcome:
        """Tune on a table in which each row has an image, and write the result if it is better.

        Identities are never read. After each epoch, `still_there` says which rows may stay.
        """
        state, settings = self._state, self._settings
        self._still_there = still_there
        guess_s = self._take_up(table)
        schedule = Schedule(state.done, self._left_s, guess_s, settings.passes * len(table))
        if not (schedule.ends or state.done):
            raise InputError(
                "the budget leaves no time to train: on this machine, these crops need over "
                f"{math.ceil((self._spent_s + schedule.least_s) / 60)} minutes"
            )
        found, vectors = self._guess_again() if state.done else (self._first, self._crops.vectors)
        for number, end in enumerate(schedule.ends, 1):
            title = f"Epoch {number} of {len(schedule.ends)}"
            seconds = schedule.seconds(state.done, end, self._left_s)
            self._train(title, to_learn(found.objects, self._crops.held), vectors, end, seconds)
            began = time.monotonic()
            found, vectors = self._guess_again()
            schedule.guess_s = time.monotonic() - began
        crops = self._crops
        familiar = np.isin(crops.marks, state.familiar)
        verdict = check(self._first, found, crops.cameras, crops.held, familiar, self._rng)
        if verdict.passed:
            self._write(vectors.shape[1])
        checkpoint_of(self._out).unlink(missing_ok=True)
        return Outcome(
            check=verdict,
            file=self._out if verdict.passed else None,
            fingerprint=tuned.load_tuned(self._out).fingerprint if verdict.passed else None,
            original=state.original,
            crops=len(crops),
            passes=state.shown / len(crops),
            height=state.size.height,
            width=state.size.width,
            device=self._trainer.device.type,
            seconds=self._spent_s,
        )

    def _take_up(self, table: pa.Table) -> float:
        """Make the trainer and the first guess. Return how long another guess will take."""
        state, settings, rng = self._state, self._settings, self._rng
        if self._pace:
            state.size = self._pace.size(len(table), self._left_s)
        size, pixels = state.size, pixels_of(table, state.size)
        trainer = self._trainer = Trainer(self._model, size, rng.choice(pixels, BATCH))
        if state.weights:
            trainer.restore(state.weights)
        device = trainer.device.type.upper()
        settings.say(f"Tuning on {len(table):,} crops at {size.height}x{size.width}, on {device}")
        with settings.bar("Embedding", len(table)) as advance:
            vectors = vectors_of(table, self._original, advance)
        began = time.monotonic()
        self._first = guess(places(table), vectors, rng)
        held = hold_out(self._first, np.isin(tuned.marks(table), state.marks), rng)
        parts = trainer.embed(pixels)
        next(parts)  # The first batch also compiles the model.
        warm = time.monotonic()
        share = len(next(parts)) / len(pixels)
        guess_s = warm - began + (time.monotonic() - warm) / share
        self._crops = Crops(places(table), pixels, vectors, held)
        return guess_s

    def _guess_again(self) -> tuple[Guess, NDArray[np.float32]]:
        """Drop the crops that are gone, and guess the others' objects with the present weights."""
        if self._still_there and not (kept := self._still_there(self._crops.table)).all():
            if not kept.any():
                raise InputError("none of the sample's sightings is left; run it again to go on")
            self._crops, self._first = self._crops.where(kept), self._first.where(kept)
        crops, parts = self._crops, []
        with self._settings.bar("Embedding", len(crops)) as advance:
            for part in self._trainer.embed(crops.pixels):
                parts.append(part)
                advance(len(part))
        vectors = np.concatenate(parts)
        return guess(crops.table, vectors, self._rng), vectors

    def _train(
        self, title: str, objects: np.ndarray, vectors: np.ndarray, end: float, seconds: float
    ) -> None:
        """Train until the run is `end` done, which it is after `seconds` or enough crops."""
        state, crops, settings = self._state, self._crops, self._settings
        if objects.max() < 1:
            return
        self._trainer.aim(objects, vectors)
        start, marks, losses = state.done, crops.marks[objects >= 0], list[float]()
        most, shown = (end - start) * settings.passes * len(crops), 0
        began = saved_at = time.monotonic()
        saved, share = start, 0.0
        with settings.bar(title, 100) as advance:
            for rows in batches(objects, crops.cameras, self._rng):
                pixels, wanted = crops.pixels[rows.ravel()], objects[rows[:, 0]]
                losses.append(self._trainer.step(pixels, wanted, rate(state.done), self._rng))
                now, before = time.monotonic(), share
                shown, state.shown = shown + rows.size, state.shown + rows.size
                share = min(max(shown / most, (now - began) / seconds), 1)
                state.done = min(start + share * (end - start), end)
                advance(100 * (share - before))
                if share == 1 or now - saved_at > _SAVE_EVERY_S:
                    state.expose(marks, state.done - saved)
                    state.weights, state.spent_s = self._trainer.weights(), self._spent_s
                    state.save(checkpoint_of(self._out))
                    saved, saved_at = state.done, now
                if share == 1:
                    break
        settings.say(
            f"{title}: {objects.max() + 1:,} objects in {len(marks):,} crops, "
            f"loss {np.mean(losses):.2f}, {self._spent_s / 60:.1f} min"
        )

    def _write(self, dimension: int) -> None:
        on_torch = isinstance(self._original, TorchBackbone)
        about = tuned.About(
            runs_on="torch" if on_torch else "openvino",
            original=self._state.original,
            preprocessing=self._state.size,
            dimension=dimension,
            familiar=self._state.familiar,
        )
        model = self._trainer.for_torch() if on_torch else self._trainer.for_openvino()
        write_whole(self._out, tuned.pack(about, model))
