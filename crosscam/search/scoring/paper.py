"""The paper's scores (Eq. 10 and 11) and st-ReID's, as docs/paper.md reads them."""

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import probability, unit
from crosscam.movement.model import Movement
from crosscam.search.probe import Probe
from crosscam.search.scoring.batch import Batch
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel


def scores(
    model: SiteModel | None, strategy: Strategy, probe: Probe, batch: Batch
) -> NDArray[np.float32]:
    """Return the strategy's score of the rows: the cosine, if movement cannot be used."""
    if strategy.order == "time":
        times = batch.column("times")
        return -np.arcsinh(np.abs(times - (probe.target_time or 0))).astype(np.float32)
    cosines, _ = batch.products(probe.vector.astype(np.float32))
    if strategy.order in ("cosine", "log-odds") or not (
        model and model.movement and probe.waypoints
    ):
        return cosines

    movement, query = model.movement, probe.waypoints[0]
    rows = movement.rows(query.camera, batch.cameras)[:, None]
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
    piece_of = np.arange(len(batch.lengths)).repeat(batch.lengths)
    columns = movement.columns(batch.common_times(movement) - query.time)
    return (factors[piece_of, columns] * visual).astype(np.float32)


def _pattern_bank(movement: Movement, source: int, delay: float) -> np.ndarray:
    """Eq. 11's factor for each column: how like DaCM's output there is to that at `delay`."""
    rows = movement.rows(source, np.arange(movement.count))
    outputs = unit(movement.values("dacm", rows, np.arange(len(movement.edges) + 1)[:, None]))
    return probability(outputs @ outputs[movement.columns(delay)])
