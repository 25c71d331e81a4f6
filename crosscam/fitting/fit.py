"""Learning a site model from a table of sightings, with or without identities."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from crosscam.errors import InputError
from crosscam.fitting.appearance import fit_appearance
from crosscam.fitting.calibration import FIRST_WEIGHTS, Calibrator, unrecognisable
from crosscam.fitting.check import check
from crosscam.fitting.identities import guess_objects
from crosscam.fitting.movement import MovementFit, clock_faults
from crosscam.fitting.sample import Sample, SampleGallery, find_visits
from crosscam.movement.passages import Passages, passages
from crosscam.site_model import STAGES, SiteModel

Part = Literal["metric", "visits", "movement", "clocks", "dacm", "frequency"]

#: The share of objects kept aside to weigh the estimates of movement and to calibrate on.
_HELD_OUT = 0.3
#: Fewer objects seen twice than this cannot calibrate a probability.
_FEWEST_OBJECTS = 10


def fit(
    table: pa.Table,
    *,
    fingerprint: str | None = None,
    confirmed: Sequence[Sequence[tuple[str, float]]] = (),
    current: SiteModel | None = None,
    without: Collection[Part] = (),
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> SiteModel:
    """Fit on every row of a table with embeddings.

    Identities are used if at least half of the rows have one, and are guessed otherwise.
    `confirmed` holds, for each object that an operator followed, the camera and time of each of
    its visits. The model's `check` says whether it beats `current` and appearance alone.
    `without` leaves parts out, for ablations.
    """
    say, rng = progress or (lambda _: None), np.random.default_rng(seed)
    sample = Sample.of(table)
    if not len(sample):
        raise InputError(f"{len(table)} sightings are too few to fit a site model on")
    if not sample.vectors.size:
        raise InputError("fitting needs an `embedding` column; embed the images first")
    galleries = [SampleGallery(sample, camera) for camera in range(len(sample.names))]
    objects, labelled = sample.objects, bool(np.mean(sample.objects >= 0) >= 0.5)
    if not labelled:
        say("Matching visits across cameras")
        objects = np.full(len(sample), -1)
        for _ in range(2):
            appearance = fit_appearance(sample, objects, np.ones(len(sample), bool), without, rng)
            visits = find_visits(galleries, appearance)
            objects = guess_objects(sample, sample.looks(appearance), visits, rng)

    say("Learning appearance")
    aside = rng.permutation(objects.max() + 1) < _HELD_OUT * (objects.max() + 1)
    held_out = aside[objects] & (objects >= 0)
    appearance = fit_appearance(sample, objects, ~held_out, without, rng)
    seen = sample.passages(find_visits(galleries, appearance), objects, rng)
    _check_enough(seen, aside, labelled)

    say("Learning movement")
    movement = None
    if "movement" not in without:
        followed = _followed(sample, confirmed, rng)
        unseen = np.r_[aside[seen.objects], np.zeros(len(followed), bool)]
        movement = MovementFit(seen + followed, unseen, len(sample.names), without, seed)

    say("Calibrating")
    trial = SiteModel(
        fingerprint=fingerprint,
        cameras=sample.names,
        sightings=len(sample),
        labelled=labelled,
        appearance=appearance,
        movement=movement.movement() if movement else None,
        weights=dict.fromkeys(STAGES, FIRST_WEIGHTS),
        unrecognisable=unrecognisable(sample, objects),
    )
    Calibrator(trial, sample, galleries, objects, rng).fit(np.flatnonzero(held_out))

    say("Checking")
    parts = dict(trial)
    parts["check"] = check(trial, current, sample, galleries, objects, held_out, rng)
    if movement:
        say("Learning movement from all objects")
        movement.include_held_out()
        final = movement.movement()
        faults = clock_faults(sample.names, final.clocks)
        parts |= {"movement": final, "mixture": movement.weights, "clocks": faults}
    return SiteModel(**parts)


def _check_enough(seen: Passages, aside: np.ndarray, labelled: bool) -> None:
    repeated = np.unique(seen.objects)
    if len(repeated) < _FEWEST_OBJECTS or len(set(aside[repeated])) < 2:
        raise InputError(
            f"{len(repeated)} objects {'are' if labelled else 'seem to be'} seen on more than "
            "one visit, which is too few to fit a site model on; gather more sightings (until "
            "then, search works on appearance alone)"
        )


def _followed(
    sample: Sample, confirmed: Sequence[Sequence[tuple[str, float]]], rng: np.random.Generator
) -> Passages:
    numbers = {name: number for number, name in enumerate(sample.names)}
    visits = [
        (target, numbers[camera], time)
        for target, route in enumerate(confirmed)
        for camera, time in route
        if camera in numbers
    ]
    objects, cameras, times = np.array(visits, np.float64).reshape(-1, 3).T
    return passages(objects.astype(np.intp), cameras.astype(np.intp), times, rng)
