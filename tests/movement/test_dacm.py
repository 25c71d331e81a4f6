import numpy as np
import pytest

from crosscam.movement.dacm import DaCM, Trainer
from crosscam.movement.frequency import MOST_LINKS, Counts, Grid
from crosscam.movement.passages import passages


def ring(count, walkers, hops=2, seed=0):
    """Walkers go round a ring of cameras, taking about 30 s from each to the next."""
    rng = np.random.default_rng(seed)
    cameras = (rng.integers(count, size=(walkers, 1)) + np.arange(hops + 1)) % count
    times = rng.uniform(0, 1e5, (walkers, 1)) + rng.normal(30, 3, cameras.shape).cumsum(axis=1)
    return passages(np.arange(walkers).repeat(hops + 1), cameras.ravel(), times.ravel(), rng)


@pytest.mark.parametrize("full", [False, True])
def test_it_learns_which_camera_goes_with_which_delay(full):
    seen = ring(6, 600)
    grid = Grid.covering(seen, 6)
    trainer = Trainer(grid, seed=0, full=full)
    trainer.train(Counts(grid, seen))
    linked, elsewhere = trainer.chances()
    assert linked[grid.cells(ring(6, 200, seed=1))].mean() > 0.9
    assert linked[grid.sources == 0].sum(axis=0) + elsewhere[0] == pytest.approx(1, abs=1e-4)


def test_its_size_is_linear_in_the_cameras():
    def size(count):
        grid = Grid.covering(ring(count, 3 * count, hops=MOST_LINKS), count)
        return sum(parameter.numel() for parameter in DaCM(grid).parameters())

    assert size(400) < 4.1 * size(100)
