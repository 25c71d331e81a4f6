"""Frequency statistics: histograms of the delay between each pair of cameras."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from crosscam.arrays import Floats64
from crosscam.movement.links import Links
from crosscam.movement.passages import Passages

#: Links kept for each camera. It is what makes the model's size linear in the cameras.
MOST_LINKS = 40
_YEAR_S = 365 * 86400.0


def delay_edges(delays: np.ndarray, quantiles: int) -> NDArray[np.float64]:
    """Return edges that are close where delays are common, with logarithmic ones out to a year.

    A peak that a wrong clock has moved far from zero is thus resolved as well as any other.
    """
    common = np.quantile(np.abs(delays), np.linspace(0, 0.99, quantiles // 2))
    positive = np.r_[common, np.geomspace(2, _YEAR_S, 25)].round().clip(1, _YEAR_S)
    return np.unique(np.r_[-positive, 0, positive])


def column_widths(edges: np.ndarray) -> NDArray[np.float64]:
    return np.r_[_YEAR_S, np.diff(edges), _YEAR_S]


def histogram(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> NDArray[np.float32]:
    flat = np.bincount(rows * shape[1] + columns, weights, minlength=shape[0] * shape[1])
    return flat.reshape(shape).astype(np.float32)


def mixture_weights(likelihoods: np.ndarray, counts: np.ndarray) -> NDArray[np.float64]:
    """Return the mixture of the columns' estimates under which the rows' cases are likeliest."""
    likelihoods = likelihoods.astype(float) + 1e-30
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(60):
        earned = weights * ((counts / (likelihoods @ weights)) @ likelihoods) + 1
        weights = earned / earned.sum()
    return weights


class Grid(Links):
    """The rows and columns of the movement tables, as `Movement` describes them."""

    edges: Floats64

    @classmethod
    def covering(cls, passages: Passages, count: int) -> "Grid":
        """Keep each camera's link to itself, and its busiest links to others."""
        selves = np.arange(count) * (count + 2)
        codes, group = np.unique(
            np.r_[selves, passages.sources * (count + 1) + passages.targets], return_inverse=True
        )
        traffic = np.bincount(group, np.r_[np.full(count, np.inf), passages.weights])
        order = np.lexsort((-traffic, codes // (count + 1)))
        sources = codes[order] // (count + 1)
        place = np.arange(len(order)) - sources.searchsorted(sources)
        links = np.sort(codes[order[place < MOST_LINKS]])
        quantiles = int(np.clip(passages.weights.sum() / len(links) * 2, 96, 256))
        return cls(count=count, links=links, edges=delay_edges(passages.delays, quantiles))

    def cells(self, passages: Passages) -> tuple[np.ndarray, np.ndarray]:
        """Return each passage's row and column."""
        rows = self.rows(passages.sources, passages.targets)
        return rows, self.edges.searchsorted(passages.delays, "right")


class Counts:
    """Passages counted on a grid. Every curve here is a chance for each column, not per second."""

    def __init__(self, grid: Grid, passages: Passages) -> None:
        rows, columns = grid.cells(passages)
        links, width = len(grid.links), len(grid.edges) + 1
        elsewhere = passages.weights * (rows == links)
        self.grid = grid
        self.linked = histogram(rows, columns, passages.weights, (links + 1, width))[:links]
        self.elsewhere = histogram(passages.sources, columns, elsewhere, (grid.count, width))
        self.by_source = histogram(passages.sources, columns, passages.weights, (grid.count, width))
        self.totals = np.maximum(self.by_source.sum(axis=1), 1)
        #: Even over the logarithm of the delay: the floor that no delay falls below.
        self.floor = np.diff(np.arcsinh(np.r_[-2 * _YEAR_S, grid.edges, 2 * _YEAR_S] / 10))
        self.floor /= self.floor.sum()
        crossing = passages.weights * np.where(passages.sources == passages.targets, 0.02, 1)
        site = np.bincount(columns, crossing, minlength=width)
        site = gaussian_filter1d(site, 0.7) + (0.01 * site.sum() + 1) * self.floor
        #: The whole site's delays between cameras.
        self.site = (site / site.sum()).astype(np.float32)

    def smooth(self, counts: np.ndarray, columns: float) -> np.ndarray:
        """Smooth each row's ratio to the site's delays, which keeps the peaks that all share."""
        smoothed = gaussian_filter1d(counts, columns) * (
            self.site / gaussian_filter1d(self.site, columns)
        )
        totals = counts.sum(axis=-1, keepdims=True)
        return smoothed * (totals / np.maximum(smoothed.sum(axis=-1, keepdims=True), 1e-12))

    def table(self, linked: np.ndarray, elsewhere: np.ndarray) -> NDArray[np.float32]:
        """Stack a curve for each link, and each camera's for the rest, into a table's rows."""
        unlinked = elsewhere.sum(axis=0) / max(self.grid.unlinked.sum(), 1)
        return np.vstack([linked, unlinked, self.site / self.grid.count], dtype=np.float32)

    def estimate(self, columns: float) -> NDArray[np.float32]:
        """Return the table of chances of target camera and delay, smoothed over `columns`."""
        return self.table(
            self.smooth(self.linked, columns) / self.totals[self.grid.sources, None],
            self.smooth(self.elsewhere, max(columns, 4)) / self.totals[:, None],
        )

    def delays(self) -> NDArray[np.float32]:
        """Return each camera's delays, to whichever camera."""
        own = (self.smooth(self.by_source, 1) + self.smooth(self.by_source, 6)) / 2
        return (own + 50 * self.site) / (self.by_source.sum(axis=1, keepdims=True) + 50)
