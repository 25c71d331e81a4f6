"""The paper's split of the budget (Eq. 9), as docs/paper.md reads it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel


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
