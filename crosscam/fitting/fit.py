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
from crosscam.fitting.onward import OnwardFit
from crosscam.fitting.ranking import FIRST_WEIGHTS, fit_weights, unrecognisable
from crosscam.fitting.rehearsal import Rehearsal
from crosscam.fitting.sample import Sample
from crosscam.movement.routes import Routes
from crosscam.site_model import STAGES, SiteModel

Part = Literal[
    "sharpening",
    "metric",
    "visits",
    "movement",
    "clocks",
    "dacm",
    "earlier-cameras",
    "pace",
    "frequency",
]

#: The share of objects kept aside to weigh the estimates of movement, to calibrate and to check.
_HELD_OUT = 0.4
#: Fewer objects seen twice than this show nothing of how objects look and move.
_FEWEST_OBJECTS = 10
#: In so many rounds of joining, few strangers are joined.
_SURE_ROUNDS = 4


def fit(
    table: pa.Table,
    *,
    fingerprint: str | None = None,
    confirmed: Sequence[Sequence[tuple[str, float]]] = (),
    current: SiteModel | None = None,
    without: Collection[Part] = (),
    two_cameras: bool = False,
    probabilities: bool = True,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> SiteModel:
    """Fit on every row of a table with embeddings.

    Crops of things that never move teach it nothing. Identities are used if at least half of the
    rows have one, and are guessed otherwise.

    `confirmed` holds, for each object that an operator followed, the camera and time of each of
    its visits. The model's `check` says whether it beats `current` and appearance alone.
    For ablations, `without` leaves parts out, and `two_cameras` puts histograms by the last two
    cameras in DaCM's place, in a model that is not to be stored. A fit without `probabilities`
    only ranks, and takes about half as long.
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
    routes = movers.routes(visits, objects, rng)
    _check_enough(routes, aside, labelled)

    say("Learning appearance and movement")
    known = np.where(aside[objects], -1, objects)
    movement = onward = None
    if "movement" not in without:
        every = _with_confirmed(routes, len(aside), sample, confirmed)
        held_out, seen = np.r_[aside, np.zeros(len(confirmed), bool)], every.passages(rng)
        movement = MovementFit(seen, held_out[seen.objects], len(sample.names), without, seed)
        onward = OnwardFit(movement, every, held_out, without, two_cameras, seed)
    trial = SiteModel(
        fingerprint=fingerprint,
        cameras=sample.names,
        sightings=len(sample),
        counts=dict(zip(sample.names, np.bincount(sample.cameras).tolist(), strict=True)),
        labelled=labelled,
        appearance=fit_appearance(movers, visits, known, without, rng),
        movement=movement.movement(onward.onward()) if movement and onward else None,
        weights=dict.fromkeys(STAGES, FIRST_WEIGHTS),
        unrecognisable=unrecognisable(movers, objects),
    )

    say("Searching for held-out objects")
    every_visit = np.full(len(sample), -1)
    every_visit[passing] = visits
    site = Rehearsal(sample, every_visit, guess, rng)
    site.use(trial)
    first, second = routes.pairs(1)
    crossing = np.unique(routes.objects[first[routes.cameras[first] != routes.cameras[second]]])
    targets = crossing[aside[crossing]]
    fit_weights(trial, site, targets)

    say("Calibrating and checking")
    if probabilities and guess.trusted:
        trial.calibration = calibrate(site, targets, guessed=not labelled)
    trial.check = check(site, targets, trial, current)

    parts = dict(trial)
    if movement and onward:
        say("Learning movement from all objects")
        movement.include_held_out()
        onward.include_held_out()
        final = movement.movement(onward.onward())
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
        trusted = True
        if {"metric", "sharpening"}.isdisjoint(without):
            # The surest joins teach a metric that works across cameras, for a better guess.
            first = guess_objects(sample, looks, visits, rng, _SURE_ROUNDS)
            appearance = fit_appearance(sample, visits, first.numbers[visits], without, rng)
            looks, trusted = sample.looks(appearance), first.trusted
            visits = sample.visits(looks, appearance.visit_threshold)
        guess = guess_objects(sample, looks, visits, rng)
        guess.trusted &= trusted
        return visits, guess
    pairs = visits * (len(sample) + 1) + sample.objects
    _, firsts, visits = np.unique(pairs, return_index=True, return_inverse=True)
    return visits, Objects(sample.objects[firsts])


def _check_enough(routes: Routes, aside: np.ndarray, labelled: bool) -> None:
    repeated = np.unique(routes.objects)
    if len(repeated) < _FEWEST_OBJECTS or len(set(aside[repeated])) < 2:
        raise InputError(
            f"{len(repeated)} objects {'are' if labelled else 'seem to be'} seen on more than "
            "one visit, which is too few to fit a site model on; gather more sightings (until "
            "then, search works on appearance alone)"
        )


def _with_confirmed(
    routes: Routes, count: int, sample: Sample, confirmed: Sequence[Sequence[tuple[str, float]]]
) -> Routes:
    """Return the routes of `count` objects, and the confirmed ones as further objects."""
    numbers = {name: number for number, name in enumerate(sample.names)}
    visits = [
        (target, numbers[camera], time)
        for target, route in enumerate(confirmed, count)
        for camera, time in route
        if camera in numbers
    ]
    objects, cameras, times = np.array(visits, np.float64).reshape(-1, 3).T
    return Routes.of(
        np.r_[routes.objects, objects.astype(np.intp)],
        np.r_[routes.cameras, cameras.astype(np.intp)],
        np.r_[routes.times, times],
    )
