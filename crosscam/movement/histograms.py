"""Histograms of the visits that follow a visit, by its camera or by its last two cameras."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from crosscam.arrays import Floats32, Ints64
from crosscam.movement.forecast import BINS, EDGES, Forecaster
from crosscam.movement.frequency import histogram, mixture_weights
from crosscam.movement.links import Links, encode
from crosscam.movement.routes import History, Routes

#: Delays have sharp peaks and long tails, so they are smoothed over several numbers of bins.
_BANDWIDTHS = (0.4, 1, 2.5, 6)
#: Pairs of cameras that were seen between these numbers of times share their mixture's weights.
_TIMES_SEEN = (1, 2, 4, 8, 16, 32, 64, 128, 256)
#: A trail's gaps are drawn this many times over.
_DRAWS = 8


class Steps(NamedTuple):
    """Pairs of a visit and one that follows it: the first's place, and their table cell."""

    first: NDArray[np.intp]
    rows: NDArray[np.intp]
    bins: NDArray[np.intp]

    @classmethod
    def between(
        cls, links: Links, routes: Routes, first: np.ndarray, second: np.ndarray
    ) -> "Steps":
        rows = links.rows(routes.cameras[first], routes.cameras[second])
        return cls(first, rows, EDGES.searchsorted(routes.times[second] - routes.times[first]))


def _estimates(links: Links, routes: Routes, reach: int) -> list[NDArray[np.float32]]:
    """Return tables of the visits to expect: at each bandwidth, and with the site's delays."""
    steps = Steps.between(links, routes, *routes.pairs(reach))
    shape = (len(links.links) + 2, BINS)
    counts = histogram(steps.rows, steps.bins, routes.weights[steps.first], shape)
    visits = np.bincount(routes.cameras, routes.weights, links.count)
    site = gaussian_filter1d(counts.sum(axis=0), 1) + 0.1
    anywhere = site / (visits.sum() + 1) / links.count
    chances = np.r_[visits[links.sources], visits @ links.unlinked, 0].astype(np.float32)
    rates = (counts + anywhere) / (chances[:, None] + 1)
    return [
        *(gaussian_filter1d(rates, width) for width in _BANDWIDTHS),
        rates.sum(axis=1, keepdims=True) * (site / site.sum()),
        np.broadcast_to(anywhere.astype(np.float32), shape),
    ]


def weigh_histograms(links: Links, known: Routes, unseen: Routes, reach: int) -> np.ndarray:
    """Return the weights under which histograms of `known` routes best predict the `unseen`."""
    steps = Steps.between(links, unseen, *unseen.pairs(reach))
    tables = _estimates(links, known, reach)
    likelihoods = np.column_stack([table[steps.rows, steps.bins] for table in tables])
    return mixture_weights(likelihoods, unseen.weights[steps.first])


def by_one_camera(links: Links, routes: Routes, reach: int, weights: np.ndarray) -> Forecaster:
    """Return histograms of the `reach` visits after each, mixed by `weigh_histograms`' weights."""
    table = sum(map(np.multiply, _estimates(links, routes, reach), weights.astype(np.float32)))
    rates = np.sum(table, axis=1)
    return Forecaster(rates=rates, delays=encode(table / rates[:, None]))


class TwoCameras(Forecaster):
    """Histograms by the camera before as well: the peer that DaCM is measured against.

    They fall back on those by one camera, the more the rarer the pair is. They are not stored.
    """

    #: Sorted codes of the pairs, each one's visits, and (pairs + 1, f, BINS) visits that followed.
    pairs: Ints64
    seen: Floats32
    followed: Floats32
    #: A row of weights for each range of `seen`.
    mixtures: Floats32

    @classmethod
    def count(
        cls,
        base: Forecaster,
        links: Links,
        routes: Routes,
        reach: int,
        rng: np.random.Generator | None,
        mixtures: np.ndarray | None = None,
    ) -> "TwoCameras":
        draws = _DRAWS if rng else 1
        codes = _codes(links, routes.history(np.tile(np.arange(len(routes)), draws), rng))
        pairs, pair = np.unique(codes, return_inverse=True)
        weights, width = routes.weights / draws, links.fans.shape[1]
        steps = Steps.between(links, routes, *routes.pairs(reach))
        places = links.places(routes.cameras[steps.first], steps.rows)
        cells = pair.reshape(draws, -1)[:, steps.first] * width + places
        shape = ((len(pairs) + 1) * width, BINS)
        counted = np.tile(weights[steps.first] * (steps.rows < len(links.links)), draws)
        followed = histogram(cells.ravel(), np.tile(steps.bins, draws), counted, shape)
        return cls(
            rates=base.rates,
            delays=base.delays,
            pairs=pairs,
            seen=np.bincount(pair, np.tile(weights, draws), len(pairs) + 1).astype(np.float32),
            followed=followed.reshape(-1, width, BINS),
            mixtures=np.empty(0, np.float32) if mixtures is None else mixtures,
        )

    def weigh(
        self, links: Links, unseen: Routes, reach: int, rng: np.random.Generator | None
    ) -> None:
        """Choose the mixtures under which these routes are likeliest."""
        likelihoods, ranges, weights = [], [], []
        first, second = unseen.pairs(reach)
        for visits in np.array_split(np.arange(len(unseen)), 1 + len(unseen) // 500):
            estimates, own = self._estimates(links, unseen.history(visits, rng))
            kept = np.isin(first, visits)
            steps = Steps.between(links, unseen, first[kept], second[kept])
            at = visits.searchsorted(steps.first)
            places = links.places(unseen.cameras[steps.first], steps.rows)
            likelihoods.append(estimates[:, at, places, steps.bins].T)
            ranges.append(own[at])
            weights.append(unseen.weights[steps.first])
        values, own, counts = map(np.concatenate, (likelihoods, ranges, weights))
        self.mixtures = np.array(
            [
                mixture_weights(values[own == k], counts[own == k])
                for k in range(len(_TIMES_SEEN) + 1)
            ],
            np.float32,
        )

    def factors(self, links: Links, history: History, rows: np.ndarray) -> NDArray[np.float32]:
        estimates, ranges = self._estimates(links, history)
        factors = np.einsum("knfb,nk->nfb", estimates, self.mixtures[ranges]) / estimates[0]
        return factors[np.arange(len(rows))[:, None], links.places(history.cameras[:, :1], rows)]

    def _estimates(self, links: Links, history: History) -> tuple[np.ndarray, np.ndarray]:
        """Return (k, n, f, BINS) estimates, and each history's row of `mixtures`."""
        one, codes = self.histograms(links.fans[history.cameras[:, 0]]), _codes(links, history)
        pair = self.pairs.searchsorted(codes).clip(max=len(self.pairs) - 1)
        pair[self.pairs[pair] != codes] = -1
        seen = self.seen[pair]
        two = (self.followed[pair] + one / 2) / (seen[:, None, None] + 0.5)
        two[:, -2:] = one[:, -2:]
        shaped = one * (two.sum(axis=2) / one.sum(axis=2))[..., None]
        smoothed = (gaussian_filter1d(two, width) for width in _BANDWIDTHS)
        return np.array([one, shaped, *smoothed]), np.searchsorted(_TIMES_SEEN, seen, "right")


def _codes(links: Links, history: History) -> NDArray[np.int64]:
    return history.cameras[:, 0] * (links.count + 2) + history.cameras[:, 1] + 1
