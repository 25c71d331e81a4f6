"""The score of a search by description: the log of how well a sighting's visit fits the colours."""

import numpy as np
from numpy.typing import NDArray

from crosscam.colours.colour_map import ColourQuery
from crosscam.search.scoring.batch import Batch

#: Taken from all but the best crop of a visit. A round then shows as many different visits as fit
#: well, and their other crops come before visits that do not fit.
_REPEAT = 0.7
#: Up to this many of a camera's sightings are all scored in full.
_FEW = 1024


def colour_scores(query: ColourQuery, batch: Batch) -> NDArray[np.float32]:
    """Of many sightings, only the visits that pass a rough score are scored in full."""
    if batch.lengths.max() <= _FEW:
        return _in_full(query, batch)
    margins = batch.products(query.rough.astype(np.float32))[0]
    margins -= np.float32(query.bar)
    chosen = (margins >= 0) | (batch.lengths <= _FEW).repeat(batch.lengths)
    scores = query.estimates(margins) - np.float32(_REPEAT)
    if chosen.any():
        shortlist, places = batch.visits_of(chosen)
        scores[places] = _in_full(query, shortlist)
    return scores


def _in_full(query: ColourQuery, batch: Batch) -> NDArray[np.float32]:
    own = query.scores([batch.products(row.astype(np.float32))[0] for row in query.weights])
    visit = batch.visit_numbers()
    sizes = np.bincount(visit)
    best = np.full(len(sizes), -np.inf, np.float32)
    np.maximum.at(best, visit, own)
    pooled = (np.bincount(visit, own) / np.maximum(sizes, 1)).astype(np.float32).take(visit)
    pooled -= (own < best.take(visit)) * np.float32(_REPEAT)
    return pooled
