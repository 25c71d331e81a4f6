import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.index import GalleryIndex

APPEARANCE = CameraAppearance(
    np.zeros(16, "f4"), np.eye(16, dtype="f4"), np.ones(16, "f4") / 16, 0.9
)


def sightings(count, seed=0):
    """Walkers who pass in threes, some at the same moment."""
    rng = np.random.default_rng(seed)
    walker = np.arange(count) // 3
    times = np.round(walker * 2 + rng.uniform(0, 8, count))
    vectors = rng.normal(size=(count, 16))[walker] + 0.1 * rng.normal(size=(count, 16))
    return np.arange(count), times, vectors.astype("f4")


def indexed(*columns, appearance=APPEARANCE, **more):
    index = GalleryIndex()
    index.group_for([appearance])
    index.add(*columns, **more)
    return index


def content(index):
    with index.reading() as rows:
        return [column.tolist() for column in (rows.keys, rows.vectors(), rows.firsts)]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000), st.integers(1, 20), st.integers(0, 60))
def test_order_of_arrival_and_removals_leave_no_trace(seed, batches, removed):
    columns, rng = sightings(240, seed), np.random.default_rng(seed)
    index = GalleryIndex()
    index.group_for([APPEARANCE])
    parts = np.array_split(np.argsort(np.arange(240) + rng.normal(0, 30, 240)), batches)
    rng.shuffle(parts)
    for rows in parts:
        index.add(*(column[rows] for column in columns))
    gone = rng.permutation(240)[:removed]
    index.remove(gone)
    assert content(index) == content(indexed(*(np.delete(c, gone, axis=0) for c in columns)))


def test_visits_are_one_walkers_sightings():
    with indexed(*sightings(90)).reading() as rows:
        visits = {frozenset(rows.keys[rows.visit(row)].tolist()) for row in range(90)}
    assert visits == {frozenset(range(first, first + 3)) for first in range(0, 90, 3)}


def test_passing_twice_an_hour_apart_is_two_visits():
    index = indexed(np.arange(4), np.array([0, 1, 3600, 3601.0]), np.ones((4, 16), "f4"))
    assert content(index)[2] == [0, 0, 2, 2]


def test_a_track_is_one_visit_even_with_no_model():
    keys, _, vectors = sightings(4)
    index = indexed(
        keys, np.arange(4) * 50.0, vectors, appearance=None, tracks=["a", None, "b", "a"]
    )
    assert content(index)[2] == [0, 1, 2, 0]


def test_a_long_visit_is_found_whole():
    index = indexed(np.arange(1000), np.arange(1000.0), np.ones((1000, 16), "f4"))
    with index.reading() as rows:
        assert rows.visit(3).tolist() == list(range(1000))


def test_memory_does_not_depend_on_gaps_and_stays_under_350_bytes_a_sighting():
    vectors = np.random.default_rng(0).normal(size=(1000, 256)).astype("f4")
    times = np.r_[np.arange(500.0), 1.8e9 + 86400 * np.arange(500.0)]
    assert indexed(np.arange(1000), times, vectors, appearance=None).nbytes <= 350 * 1000
