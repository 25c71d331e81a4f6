"""Learning a site model from a table of sightings, with or without identities."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from crosscam.errors import InputError
from crosscam.fitting.appearance import fit_appearance
from crosscam.fitting.calibration import calibrate
from crosscam.fitting.check import check
from crosscam.fitting.familiar import set_aside
from crosscam.fitting.fixtures import find_fixtures
from crosscam.fitting.identities import guess_objects
from crosscam.fitting.movement import MovementFit, clock_faults
from crosscam.fitting.objects import Objects
from crosscam.fitting.ranking import FIRST_WEIGHTS, fit_weights, unrecognisable
from crosscam.fitting.rehearsal import Rehearsal
from crosscam.fitting.sample import Sample
from crosscam.movement.passages import Passages, passages
from crosscam.site_model import STAGES, SiteModel

Part = Literal["metric", "visits", "movement", "clocks", "dacm", "frequency"]

#: The share of objects kept aside to weigh the estimates of movement, to calibrate and to check.
_HELD_OUT = 0.4
#: Fewer objects seen twice than this show nothing of how objects look and move.
_FEWEST_OBJECTS = 10


def fit(
    table: pa.Table,
    *,
    fingerprint: str | None = None,
    confirmed: Sequence[Sequence[tuple[str, float]]] = (),
    current: SiteModel | None = None,
    without: Collection[Part] = (),
    probabilities: bool = True,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> SiteModel:
    """Fit on every row of a table with embeddings.

    Crops of things that never move teach it nothing. Identities are used if at least half of the
    rows have one, and are guessed otherwise.

    `confirmed` holds, for each object that an operator followed, the camera and time of each of
    its visits. The model's `check` says whether it beats `current` and appearance alone.
    `without` leaves parts out, for ablations. A fit without `probabilities` only ranks, and
    takes less than half as long.
    """
    say, rng = progress or (lambda _: None), np.random.default_rng(seed)
    sample = Sample.of(table)
    if not len(sample):
        raise InputError(f"{len(table)} sightings are too few to fit a site model on")
    if not sample.vectors.size:
        raise InputError("fitting needs an `embedding` column; embed the images first")
    labelled = bool(np.mean(sample.objects >= 0) >= 0.5)
    passing = ~find_fixtures(sample, rng)
    movers = sample.where(passing)

    say("Grouping sightings into visits and objects")
    visits, guess = group(movers, labelled, without, rng)
    objects = guess.numbers[visits]
    aside = set_aside(objects, movers.familiar, _HELD_OUT, rng)
    seen = movers.passages(visits, objects, rng)
    _check_enough(seen, aside, labelled)

    say("Learning appearance and movement")
    known = np.where(aside[objects], -1, objects)
    movement = None
    if "movement" not in without:
        followed = _followed(sample, confirmed, rng)
        unseen = np.r_[aside[seen.objects], np.zeros(len(followed), bool)]
        movement = MovementFit(seen + followed, unseen, len(sample.names), without, seed)
    trial = SiteModel(
        fingerprint=fingerprint,
        cameras=sample.names,
        sightings=len(sample),
        counts=dict(zip(sample.names, np.bincount(sample.cameras).tolist(), strict=True)),
        labelled=labelled,
        appearance=fit_appearance(movers, visits, known, without, rng),
        movement=movement.movement() if movement else None,
        weights=dict.fromkeys(STAGES, FIRST_WEIGHTS),
        unrecognisable=unrecognisable(movers, objects),
    )

    say("Searching for held-out objects")
    every_visit = np.full(len(sample), -1)
    every_visit[passing] = visits
    site = Rehearsal(sample, every_visit, guess, rng)
    site.use(trial)
    targets = np.unique(seen.objects[aside[seen.objects] & (seen.sources != seen.targets)])
    fit_weights(trial, site, targets)

    say("Calibrating and checking")
    if probabilities and guess.trusted:
        trial.calibration = calibrate(site, targets, guessed=not labelled)
    trial.check = check(site, targets, trial, current)

    parts = dict(trial)
    if movement:
        say("Learning movement from all objects")
        movement.include_held_out()
        final = movement.movement()
        faults = clock_faults(sample.names, final.clocks)
        parts |= {"movement": final, "mixture": movement.weights, "clocks": faults}
    return SiteModel(**parts)


def group(
    sample: Sample, labelled: bool, without: Collection[str], rng: np.random.Generator
) -> tuple[np.ndarray, Objects]:
    """Return each row's visit, and the visits' objects."""
    # Rough visits show how one object's crops vary, and that gives better visits.
    visits = np.full(len(sample), -1)
    for _ in range(2):
        appearance = fit_appearance(sample, visits, visits, without, rng)
        looks = sample.looks(appearance)
        visits = sample.visits(looks, appearance.visit_threshold)
    if not labelled:
        return visits, guess_objects(sample, looks, visits, rng)
    pairs = visits * (len(sample) + 1) + sample.objects
    _, firsts, visits = np.unique(pairs, return_index=True, return_inverse=True)
    return visits, Objects(sample.objects[firsts])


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
