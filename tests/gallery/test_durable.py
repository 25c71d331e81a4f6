import math
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.errors import ConflictError, InputError
from crosscam.gallery.durable import DurableGallery
from crosscam.records.digests import row_digests
from crosscam.records.schema import embeddings, time_column
from crosscam.sightings import sighting_keys
from tests.camera.rows import DIMENSION, START, on_disk, rows, traces


def open_gallery(folder, fingerprint="test@1", offset_s=0):
    return DurableGallery("gate", folder / "gallery.sqlite", fingerprint, DIMENSION, offset_s)


def add(gallery, table):
    return gallery.add(table, row_digests(table))[0]


def ids(gallery):
    return [crop.id for crop in reversed(gallery.recent(math.inf, 10_000))]


def in_memory(gallery):
    with gallery.index.reading() as held:
        return held.keys.tolist(), held.times.tolist(), held.vectors().tolist()


@pytest.fixture
def gallery(tmp_path):
    with closing(open_gallery(tmp_path)) as gallery:
        yield gallery


def test_everything_about_a_sighting_survives_reopening(tmp_path, gallery):
    table = rows(range(150))
    extras = {"track": "t", "source": "a.mp4", "offset_s": 1.5, "box": [1.0, 2.0, 3.0, 4.5]}
    for name, value in extras.items():
        table = table.append_column(name, [[value] * len(table)])
    add(gallery, table)
    with closing(open_gallery(tmp_path)) as again:
        assert in_memory(again) == in_memory(gallery)
        assert again.stored_bytes == gallery.stored_bytes
        (crop,) = again.fetch(sighting_keys(["s70", "unknown"]))
        assert np.array_equal(embeddings(again.sample(150)), embeddings(table))
    assert (crop.id, crop.time, crop.image) == ("s70", START + 70, table["image"][70].as_py())
    assert (crop.track, crop.source, crop.offset_s, crop.box) == ("t", "a.mp4", 1.5, (1, 2, 3, 4.5))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=25), min_size=1, max_size=5))
def test_late_shuffled_and_repeated_rows_give_the_same_gallery(tmp_path_factory, batches):
    numbers = sorted({number for batch in batches for number in batch})
    with (
        closing(open_gallery(tmp_path_factory.mktemp("tidy"))) as tidy,
        closing(open_gallery(tmp_path_factory.mktemp("messy"))) as messy,
    ):
        add(tidy, rows(numbers))
        outcomes = [add(messy, rows(batch)) for batch in batches]
        assert in_memory(messy) == in_memory(tidy)
        images = [[crop.image for crop in each.recent(math.inf, 99)] for each in (messy, tidy)]
        assert images[0] == images[1]
    assert sum(each.duplicates for each in outcomes) == sum(map(len, batches)) - len(numbers)


def test_the_same_id_with_other_content_is_a_conflict(gallery):
    add(gallery, rows([1]))
    outcome = add(gallery, rows([2, 3, 4]).set_column(0, "id", [["s1", "new", "new"]]))
    assert (outcome.conflicts, outcome.fresh) == ([0, 2], [1])
    assert gallery.fetch(sighting_keys(["s1"]))[0].time == START + 1


def test_a_clock_reset_to_1970_costs_no_memory(gallery):
    add(gallery, rows(range(3)).set_column(2, "time", time_column(np.array([0, START, 4e9]))))
    assert ids(gallery) == ["s0", "s1", "s2"]
    assert gallery.index.nbytes < 1000


def test_another_backbone_or_format_is_refused(tmp_path, gallery):
    with pytest.raises(ConflictError, match=r"test@1.*other@2.*crosscam reindex"):
        open_gallery(tmp_path, "other@2")
    with closing(sqlite3.connect(tmp_path / "gallery.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        open_gallery(tmp_path)


def test_a_clock_offset_corrects_what_is_stored_already(tmp_path, gallery):
    add(gallery, rows(range(5)))
    with closing(open_gallery(tmp_path, offset_s=100)) as shifted:
        assert add(shifted, rows(range(5))).duplicates == 5
        assert in_memory(shifted)[1] == [START - 100 + n for n in range(5)]
        assert [crop.time for crop in shifted.recent(START - 98, 9)] == [START - 99, START - 100]
        assert shifted.erase_times(START - 97, START - 96, time.time(), 100, False) == ["s3", "s4"]


def test_a_dry_run_names_what_would_go_and_changes_nothing(gallery):
    add(gallery, rows(range(5)))
    assert gallery.erase_ids(["s1", "s9"], dry_run=True) == ["s1"]
    assert gallery.erase_times(START + 3, math.inf, time.time(), 0, dry_run=True) == ["s3", "s4"]
    assert add(gallery, rows(range(10))).fresh == [5, 6, 7, 8, 9]


def test_erased_sightings_stay_out_after_a_restart(tmp_path, gallery):
    add(gallery, rows([0, 1, 2, 4, 6]))
    gallery.erase_ids(["s0"], dry_run=False)
    gallery.erase_times(START + 2, START + 4, time.time(), 0, dry_run=False)
    with closing(open_gallery(tmp_path)) as again:
        assert len(add(again, rows(range(7))).erased) == 4
        assert ids(again) == ["s1", "s5", "s6"]


def test_repeating_an_open_ended_erasure_spares_later_sightings(gallery):
    add(gallery, rows([1]))
    issued_at = time.time()
    gallery.erase_times(-math.inf, math.inf, issued_at, 0, dry_run=False)
    add(gallery, rows([2]).set_column(2, "time", time_column(np.array([issued_at + 1]))))
    assert gallery.erase_times(-math.inf, math.inf, issued_at, 0, dry_run=False) == []
    assert ids(gallery) == ["s2"]


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_deleted_bytes_are_in_no_file_and_the_others_are_intact(tmp_path_factory, seed):
    folder, rng, live, gone = tmp_path_factory.mktemp("g"), np.random.default_rng(seed), [], []
    with closing(open_gallery(folder)) as gallery:
        for turn in range(6):
            fresh = list(range(turn * 80, turn * 80 + 80))
            for batch in np.array_split(fresh, rng.integers(1, 20)):
                add(gallery, rows(batch.tolist()))
            live += fresh
            erased = rng.choice(live, 25, replace=False).tolist()
            gallery.erase_ids([f"s{number}" for number in erased], dry_run=False)
            live = [number for number in live if number not in erased]
            expired = gallery.expire(max_bytes=gallery.stored_bytes * rng.uniform(0.5, 1))
            gone, live = gone + erased + live[:expired], live[expired:]
        assert len(on_disk(folder, traces(rows(live)))) > 3.8 * len(live)
        assert on_disk(folder, traces(rows(gone))) == []
        assert sorted(in_memory(gallery)[0]) == sorted(sighting_keys(f"s{n}" for n in live))
    with closing(open_gallery(folder)) as again:
        assert ids(again) == [f"s{number}" for number in live]
        assert np.array_equal(embeddings(again.sample(999)), embeddings(rows(live)))
    assert on_disk(folder, traces(rows(gone))) == []


def test_expiry_counts_from_arrival_and_disk_use_levels_off(tmp_path, gallery):
    sizes, arrivals = [], []
    for turn in range(90):
        arrivals.append(time.time())
        add(gallery, rows(range(turn * 29, turn * 29 + 29)))
        gallery.expire(arrived_before=arrivals[max(0, turn - 3)])
        sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
    assert len(gallery.index) == 4 * 29
    assert max(sizes[65:]) <= 1.02 * max(sizes[:45])


def test_a_gallery_that_has_emptied_takes_more(gallery):
    add(gallery, rows(range(200)))
    assert gallery.expire(arrived_before=math.inf) == 200
    assert (gallery.stored_bytes, gallery.latest()) == (0, (None, None))
    add(gallery, rows([5]))
    assert np.array_equal(embeddings(gallery.sample(9)), embeddings(rows([5])))


def test_a_source_s_progress_is_durable(tmp_path, gallery):
    gallery.store.progress.update(a="1", b="2")
    del gallery.store.progress["a"]
    with closing(open_gallery(tmp_path)) as again:
        assert dict(again.store.progress) == {"b": "2"}
