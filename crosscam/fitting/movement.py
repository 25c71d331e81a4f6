"""Learning the movement prior: DaCM and frequency statistics, mixed by held-out likelihood."""

from collections.abc import Collection, Sequence

import numpy as np

from crosscam.gallery.visits import GAP_S
from crosscam.movement.clocks import corrected, find_clocks
from crosscam.movement.dacm import Trainer
from crosscam.movement.frequency import Counts, Grid, column_widths, mixture_weights
from crosscam.movement.links import encode
from crosscam.movement.model import Clock, Movement, Onward
from crosscam.movement.passages import Passages
from crosscam.site_model import ClockFault

#: Delays have sharp peaks and long tails, so they are smoothed over several numbers of columns.
_BANDWIDTHS = (0.7, 2, 6, 24)
#: Kept for "any camera, any delay", whatever the held-out objects did.
_FLOOR = 0.01
#: Smaller jumps are corrected, but not worth an operator's time.
_REPORTED_JUMP_S = 60.0


class MovementFit:
    """Fits on some objects' passages, and weighs the estimates on the held-out rest."""

    def __init__(
        self,
        passages: Passages,
        held_out: np.ndarray,
        count: int,
        without: Collection[str] = (),
        seed: int = 0,
        full: bool = False,
    ) -> None:
        self.clocks = {} if "clocks" in without else find_clocks(passages, count)
        self._passages = corrected(passages, self.clocks)
        known, unseen = self._passages.take(~held_out), self._passages.take(held_out)
        self.grid = grid = Grid.covering(known, count)
        self._counts, self._without = Counts(grid, known), without
        self._trainer = None if "dacm" in without else Trainer(grid, seed, full)
        if self._trainer:
            self._trainer.train(self._counts, Counts(grid, unseen))
        self._estimate()
        cells = grid.cells(unseen)
        self._likelihoods = {name: table[cells] for name, table in self._estimates.items()}
        self._unseen_weights = unseen.weights
        self.weights = self.weigh([n for n in self._estimates if n.split()[0] not in without])

    def include_held_out(self) -> None:
        """Learn from all passages, keeping the weights."""
        self._counts = Counts(self.grid, self._passages)
        if self._trainer:
            self._trainer.train(self._counts, effort=0.25)
        self._estimate()

    def weigh(self, names: Sequence[str]) -> dict[str, float]:
        """Return the mixture of the named estimates under which the held-out are likeliest."""
        likelihoods = np.column_stack([self._likelihoods[name] for name in names])
        weights = mixture_weights(likelihoods, self._unseen_weights)
        return dict(zip(names, weights.tolist(), strict=True))

    def density(self, kinds: Collection[str] | None = None) -> np.ndarray:
        """Return the mixture's chances per second, or those of some kinds of estimate alone."""
        weights = self.weights
        if kinds is not None:
            weights = self.weigh(
                [n for n in self._estimates if n.split()[0] in (*kinds, "anywhere")]
            )
        mixed = sum(self._estimates[name] * weight for name, weight in weights.items())
        floor = _FLOOR * self._counts.floor / self.grid.count
        return (mixed * (1 - _FLOOR) + floor) / column_widths(self.grid.edges)

    def log_likelihood(self, passages: Passages, kinds: Collection[str] | None = None) -> float:
        """Return the mean log density of passages' target camera and delay, in nats."""
        cells = self.grid.cells(corrected(passages, self.clocks))
        return float(np.average(np.log(self.density(kinds)[cells]), weights=passages.weights))

    def movement(self, onward: Onward | None = None) -> Movement:
        grid, counts, widths = self.grid, self._counts, column_widths(self.grid.edges)
        mixture, delays = self.density(), np.abs(self._passages.delays)
        return Movement(
            count=grid.count,
            links=grid.links,
            shares=(mixture @ widths)[:-2],
            edges=grid.edges,
            mixture=encode(mixture),
            frequency=encode(self.density(["frequency"])),
            dacm=encode(self._conditional),
            delays=encode(np.vstack([counts.delays(), counts.site]) / widths),
            clocks=self.clocks,
            trip_s=max(3 * float(np.quantile(delays, 0.7)), GAP_S),
            return_s=max(1.25 * float(np.quantile(delays, 0.995)), GAP_S),
            onward=onward,
        )

    def _estimate(self) -> None:
        grid, counts = self.grid, self._counts
        self._estimates = {f"frequency {width}": counts.estimate(width) for width in _BANDWIDTHS}
        anywhere = np.broadcast_to(
            counts.site / grid.count, (len(grid.links) + 2, len(counts.site))
        )
        self._estimates["anywhere"] = anywhere
        delays = counts.delays()
        if self._trainer:
            linked, elsewhere = self._trainer.chances()
            self._estimates["dacm"] = counts.table(
                linked * delays[grid.sources], elsewhere * delays
            )
            self._conditional = counts.table(linked, elsewhere)
        else:
            self._conditional = counts.estimate(2) / delays[np.r_[grid.sources, 0, 0]]
        self._conditional[-1] = 1 / grid.count


def clock_faults(names: Sequence[str], clocks: dict[int, Clock]) -> list[ClockFault]:
    """Return each clock's offset at the start, and its jumps, where they are large."""
    faults = []
    for camera, clock in clocks.items():
        steps = zip(
            [None, *clock.jumps.tolist()], -np.diff(clock.corrections, prepend=0), strict=True
        )
        for since, offset_s in steps:
            # Which side of a jump is right cannot be told unless the other is far out.
            least = _REPORTED_JUMP_S * (3 if since is None else 1)
            if abs(offset_s) >= least:
                faults.append(ClockFault(camera=names[camera], offset_s=offset_s, since=since))
    return sorted(faults, key=lambda fault: -abs(fault.offset_s))
