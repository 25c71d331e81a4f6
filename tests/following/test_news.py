"""Which sightings belong to one pass of a camera."""

import numpy as np
import pytest

from crosscam.following.news import news, whole_visits
from crosscam.gallery.index import GalleryIndex
from crosscam.search.messages import Mark


def gallery_of(times, tracks):
    """Return a snapshot whose keys are 1, 2... in the order given, grouped by track alone."""
    index = GalleryIndex()
    index.add(np.arange(len(times)) + 1, np.array(times, float), np.ones((len(times), 2)), tracks)
    with index.reading() as gallery:
        return gallery


@pytest.mark.parametrize("seed", range(20))
def test_whole_visits_are_all_rows_of_the_touched_ones_and_no_others(seed):
    rng = np.random.default_rng(seed)
    tracks = (np.arange(300) // 40 + rng.integers(12, size=300)).astype(str).tolist()
    gallery = gallery_of(np.arange(300), tracks)
    rows = np.sort(rng.choice(300, rng.integers(1, 6), replace=False))
    expected = np.flatnonzero(np.isin(gallery.firsts, gallery.firsts[rows]))
    assert whole_visits(gallery, rows).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("other", "known", "is_news"),
    [
        ([15, 16], Mark(0, 1), False),  # A track that broke off and began again.
        ([31, 32], Mark(0, 1), True),
        ([4, 6], Mark(0, 1), True),  # Two in view at once are two people.
        ([15, 16], Mark(0, 1, evidence=-1), True),
        ([15, 16], Mark(0, 99), False),  # The alert's own sighting was erased.
    ],
)
def test_a_visit_beside_a_known_one(other, known, is_news):
    gallery = gallery_of([0, 10, *other], ["a", "a", "b", "b"])
    found = news(gallery, np.arange(4), gallery.keys.astype(float), [known], lambda _: 3.0)
    assert [gallery.keys[row] for row, _ in found] == [4] * is_news


@pytest.mark.parametrize(("evidence", "is_news"), [(0, True), (1, False)])
def test_a_doubtful_alert_does_not_hide_a_clearly_better_visit(evidence, is_news):
    gallery, scores = gallery_of([0, 10, 15], ["a", "a", "b"]), np.array([2.0, 2.5, 7.0])
    known = [Mark(0, 1, evidence)]
    found = news(gallery, np.arange(3), scores, known, lambda rows: scores[rows].max())
    assert list(found) == [(2, 7.0)] * is_news
