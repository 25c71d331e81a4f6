"""The paper's Eq. 1, with a cloud that is told each true match's exact time."""

import numpy as np
from numpy.typing import NDArray

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.trials import Trial
from crosscam.search.planning.shares import log_shares
from crosscam.site_model import SiteModel


def oracle_rounds(
    trial: Trial,
    model: SiteModel | None,
    dataset: Dataset,
    query: int,
    rows: NDArray[np.int64],
    found: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Return the rounds of the uploads `rows[found]`: each one's place in its camera, over a share.

    Shares may be fractions. One of less than a crop a round is raised to that, at the cost of the
    others, since the paper's own gamma0 would starve all cameras but one.
    """
    asked, gallery, names = dataset.query_labels, dataset.gallery_labels, dataset.cameras
    cameras, budget = gallery.camera[rows], trial.budget or dataset.budget
    places = np.array([np.count_nonzero(cameras[: at + 1] == cameras[at]) for at in found])
    shares = np.ones((len(found), len(names)))
    if model and (movement := model.movement) and trial.strategy.splits_by_movement:
        seen = zip(
            [asked.camera[query], *cameras[found]],
            [asked.time[query], *gallery.time[rows[found]]],
            strict=True,
        )
        times = np.array([movement.correct(model.number(names[c]), np.array(t)) for c, t in seen])
        sizes = dict(zip(names, dataset.sizes.tolist(), strict=True))
        source = names[asked.camera[query]]
        logs = log_shares(model, trial.strategy, source, times[1:] - times[0], sizes)
        shares = np.maximum(np.exp(logs), 1 / budget)
    own = shares[np.arange(len(found)), cameras[found]]
    return np.ceil(places * shares.sum(axis=1) / (own * budget)).astype(np.int64)
