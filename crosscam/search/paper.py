"""The paper's scores and shares (Eq. 9-11) and st-ReID's, as docs/paper.md reads them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import unit
from crosscam.movement.model import Movement
from crosscam.search.scoring import Piece, Probe, Scanner, common_times, probability
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel


def scores(
    model: SiteModel | None, strategy: Strategy, probe: Probe, pieces: Sequence[Piece]
) -> NDArray[np.float32]:
    """Return the strategy's score of the pieces' rows: the cosine, if movement cannot be used."""
    if strategy.order == "time":
        times = np.concatenate([p.columns.times[p.start : p.stop] for p in pieces])
        return -np.arcsinh(np.abs(times - (probe.target_time or 0))).astype(np.float32)
    scan = Scanner(probe.vector.astype(np.float32))
    cosines = np.concatenate([scan(piece) for piece in pieces])
    if strategy.order in ("cosine", "log-odds") or not (
        model and model.movement and probe.waypoints
    ):
        return cosines

    movement, query = model.movement, probe.waypoints[0]
    rows = movement.rows(query.camera, np.array([piece.camera for piece in pieces]))[:, None]
    every = np.arange(len(movement.edges) + 1)
    if strategy.order == "histogram":
        plausible = movement.values("frequency", rows, every)
        visual = probability(5 * cosines)
    else:
        plausible = movement.values("dacm", rows, every) * movement.delay_curve(query.camera)
        visual = probability(cosines - 1)
    plausible /= plausible.max(axis=1, keepdims=True)
    factors = 1 / (1 + strategy.alpha * np.exp(-plausible / strategy.beta))
    if strategy.order == "pattern-bank" and probe.target_time is not None:
        factors *= _pattern_bank(movement, query.camera, probe.target_time - query.time)
    piece_of = np.repeat(np.arange(len(pieces)), [piece.stop - piece.start for piece in pieces])
    columns = movement.columns(common_times(movement, pieces) - query.time)
    return (factors[piece_of, columns] * visual).astype(np.float32)


def _pattern_bank(movement: Movement, source: int, delay: float) -> np.ndarray:
    """Eq. 11's factor for each column: how like DaCM's output there is to that at `delay`."""
    rows = movement.rows(source, np.arange(movement.count))
    outputs = unit(movement.values("dacm", rows, np.arange(len(movement.edges) + 1)[:, None]))
    return probability(outputs @ outputs[movement.columns(delay)])


def log_shares(
    model: SiteModel,
    strategy: Strategy,
    camera: str,
    delays: np.ndarray | None,
    sizes: Mapping[str, int],
) -> NDArray[np.float64]:
    """Return the log of Eq. 9's share of each camera in `sizes`, a row for each delay.

    `delays` is on the site's common clock. None gives one row, averaged over the delays.
    """
    counts = np.array(list(sizes.values()))
    logits = np.zeros((1 if delays is None else len(delays), len(sizes)))
    if movement := model.movement:
        source = model.number(camera)
        rows = movement.rows(source, model.numbers(sizes))
        if delays is None:
            inner = np.arange(1, len(movement.edges))
            chances = movement.delay_curve(source)[inner] * np.diff(movement.edges)
            logits = np.log(chances @ movement.values("dacm", rows, inner[:, None]))[None]
        else:
            logits = np.log(movement.values("dacm", rows, movement.columns(delays)[:, None]))
    weights = logits.astype(np.float64) / strategy.gamma0 + counts / max(counts.sum(), 1)
    weights -= np.log(strategy.gamma1)
    return weights - np.logaddexp.reduce(weights, axis=1, keepdims=True)
