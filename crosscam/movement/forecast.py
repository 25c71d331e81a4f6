"""DaCM that is told where the target came from: the visits to expect after a known one.

A small network corrects histograms by source camera. It is told the cameras before, which show a
heading, and the delays between them, which show a pace. This is all that a search needs of it, in
numpy; `crosscam.movement.training` runs the same `network` on torch's tensors.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.arrays import Bytes, Floats32
from crosscam.movement.links import VALUES, Links
from crosscam.movement.routes import DEPTH, History

Input = Literal["earlier-cameras", "pace"]

#: The delays in seconds between the bins, and each bin's width. The last has no end.
BINS = 48
EDGES = np.geomspace(2, 12 * 3600, BINS - 1)
WIDTHS = np.diff(EDGES, prepend=0, append=14 * 86400).astype(np.float32)
#: Delays go in and come out as this many waves over the bins.
WAVES = 8
_FREQUENCIES = (np.pi * np.arange(1, WAVES + 1) / BINS).astype(np.float32)
BASIS = np.cos(_FREQUENCIES[:, None] * (np.arange(BINS, dtype=np.float32) + 0.5))
#: For a link whose commonest delay is in each bin: a tilt, and a peak, around that bin.
_OFF = np.arange(BINS, dtype=np.float32) - np.arange(BINS, dtype=np.float32)[:, None]
_AROUND = np.stack([_OFF * np.exp(-(_OFF**2) / 12), 2 * np.exp(-(_OFF**2) / 4)], axis=1)
#: The most that the network adds to the log of a rate.
MOST_MORE = 8
#: How many numbers describe a history, and how many a link's relation to that history.
NUMBERS, RELATIONS = DEPTH * (WAVES + 2), 2 * DEPTH + 2


class Inputs(NamedTuple):
    """What `network` reads, for n histories with f links each. They are arrays or tensors."""

    #: (n, 1 + DEPTH) rows of the cameras' embeddings, and (n, NUMBERS).
    cameras: Any
    numbers: Any
    #: (n, f) cameras, and (n, f, RELATIONS).
    targets: Any
    relations: Any


def shapes(count: int, width: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the network's weights."""
    return {
        "cameras": ((1 + DEPTH) * (count + 1), width),
        "numbers": (NUMBERS, width),
        "hidden": (width, width),
        "bias": (width,),
        "rates": (count + 1, width),
        "waves": (count + 1, WAVES * width),
        "relations": (width, RELATIONS),
        "shared waves": (width, WAVES),
        "around": (width, 2),
    }


def network(
    weights: Mapping[str, Any], inputs: Inputs, drop: Callable[[Any], Any] = lambda each: each
) -> tuple[Any, Any]:
    """Return each history as a vector, and what it adds to the log of each link's rate."""
    first = weights["cameras"][inputs.cameras].sum(1) + inputs.numbers @ weights["numbers"]
    first = drop(first.clip(0))
    state = drop(first + (first @ weights["hidden"] + weights["bias"]).clip(0))
    own = weights["rates"][inputs.targets] @ state[:, :, None]
    return state, (own + inputs.relations @ (state @ weights["relations"])[:, :, None])[..., 0]


def delay_terms(
    weights: Mapping[str, Any], state: Any, targets: Any, around: Any, basis: Any
) -> Any:
    """Return (n, f, BINS): what each history adds to the log-chances of its links' delays."""
    own = weights["waves"][targets].reshape(len(state), -1, state.shape[1]) @ state[:, :, None]
    waves = own.reshape(len(state), -1, WAVES) + (state @ weights["shared waves"])[:, None]
    return waves @ basis + ((state @ weights["around"])[:, None, None] @ around)[:, :, 0]


class Forecaster(BaseModel):
    """Expects visits at the cameras that a visit's camera is linked to, in bins of delay."""

    #: For each row of `Links`: the visits to expect, and each bin's share of them.
    rates: Floats32
    delays: Bytes
    #: The network's. With none, the histograms are all.
    weights: dict[str, Floats32] = {}
    #: What it is not told, in an ablation.
    without: tuple[Input, ...] = ()

    def expect(self, links: Links, history: History) -> NDArray[np.float32]:
        """Return (n, f, BINS) visits to expect, on the `Links.fans` of each history's camera."""
        rows = links.fans[history.cameras[:, 0]]
        return self.histograms(rows) * self.factors(links, history, rows)

    def histograms(self, rows: np.ndarray) -> NDArray[np.float32]:
        """Return the visits to expect in each bin of some rows, whatever came before."""
        delays = VALUES.take(self.delays[rows])
        return delays * (self.rates[rows] / delays.sum(axis=-1))[..., None]

    def factors(self, links: Links, history: History, rows: np.ndarray) -> NDArray[np.float32]:
        """Return (n, f, BINS): what each history multiplies the histograms of its f `rows` by."""
        if not self.weights:
            return np.ones((*rows.shape, BINS), np.float32)
        inputs, delays = self.inputs(links, history, rows), VALUES.take(self.delays[rows])
        state, more = network(self.weights, inputs)
        terms = delay_terms(self.weights, state, inputs.targets, self.around(rows), BASIS)
        factors = np.exp(terms.clip(-20, 20))
        scales = np.exp(more.clip(max=MOST_MORE)) * delays.sum(axis=2) / np.vecdot(delays, factors)
        factors *= scales[..., None]
        factors[rows > len(links.links)] = 1
        return factors

    def inputs(self, links: Links, history: History, rows: np.ndarray) -> Inputs:
        known = (history.cameras >= 0) & (history.cameras < links.count)
        cameras = np.where(known, history.cameras, links.count)
        numbers = np.zeros((len(cameras), DEPTH, WAVES + 2), np.float32)
        if "pace" not in self.without:
            bins = (1 + np.log(history.delays / EDGES[0] + 0.3) / np.log(EDGES[1] / EDGES[0])).clip(
                0, BINS
            )
            late = bins - 0.5 - self._peaks[links.rows(cameras[:, 1:], cameras[:, :-1])]
            numbers[..., :WAVES] = np.cos(bins[..., None] * _FREQUENCIES)
            numbers[..., -2], numbers[..., -1] = late * np.exp(-(late**2) / 12), np.tanh(late / 6)
            numbers *= known[:, 1:, None]
        targets = links.targets[rows]
        relations = np.zeros((*rows.shape, RELATIONS), np.float32)
        relations[..., -2], relations[..., -1] = self._levels[rows], 1
        if "earlier-cameras" in self.without:
            cameras[:, 1:] = links.count
        else:
            earlier, onward = cameras[:, None, 1:], targets[..., None]
            relations[..., :DEPTH] = earlier == onward
            relations[..., DEPTH:-2] = self._levels[links.rows(earlier, onward)]
            relations[..., :-2] *= np.tile(known[:, None, 1:], 2)
        places = cameras + np.arange(1 + DEPTH) * (links.count + 1)
        return Inputs(places, numbers.reshape(len(cameras), -1), targets, relations)

    def fits(self, links: Links) -> bool:
        """Whether its arrays have the shapes that these links call for."""
        rows, found = len(links.links) + 2, {name: w.shape for name, w in self.weights.items()}
        width = np.size(self.weights.get("bias", ()))
        tables = (self.rates.shape, self.delays.shape) == ((rows,), (rows, BINS))
        return tables and found in ({}, shapes(links.count, width))

    def around(self, rows: np.ndarray) -> NDArray[np.float32]:
        return _AROUND[self._peaks[rows]]

    @cached_property
    def _peaks(self) -> NDArray[np.intp]:
        return self.delays.argmin(axis=1)

    @cached_property
    def _levels(self) -> NDArray[np.float32]:
        """Each row's rate on a logarithmic scale, from about -1 to 1."""
        return np.log(self.rates + 0.01) / 2 + 1
