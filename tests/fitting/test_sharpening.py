import numpy as np

from crosscam.arrays import unit
from crosscam.fitting.sharpening import sharpen


def crops(objects, rng):
    """Four visits of each object. Half of the axes tell who it is, and half only the visit."""
    owners = np.arange(objects).repeat(4)
    who = rng.normal(size=(objects, 8))[owners] + 0.3 * rng.normal(size=(len(owners), 8))
    return np.c_[who, rng.normal(size=(len(owners), 8))].astype(np.float32), owners


def test_it_helps_with_objects_that_it_never_saw(monkeypatch):
    monkeypatch.setattr("crosscam.fitting.sharpening._RATE", 0.02)
    rng, first = np.random.default_rng(0), np.eye(16, dtype=np.float32)
    (vectors, owners), (new, truth) = crops(900, rng), crops(200, rng)

    def right(projection):
        looks = unit(new @ projection)
        return np.mean(truth[(looks @ looks.T - 2 * np.eye(len(new))).argmax(axis=1)] == truth)

    assert right(sharpen(first, vectors, np.arange(3600), owners, rng)) > right(first) + 0.15
    assert sharpen(first, vectors[:200], np.arange(200), owners[:200], rng) is first
