import shutil
import threading
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from crosscam.camera.host import CameraHost
from crosscam.camera.messages import Erasure
from crosscam.camera.removed import expire_unused
from crosscam.camera.requests import ReadStatus
from crosscam.camera.roster import Roster
from crosscam.camera.uplink import uplink_delay_s
from crosscam.cloud.gaps import RecordingGaps
from crosscam.config import SiteConfig, Uplink
from crosscam.errors import InputError, NotFoundError, StorageFullError, UnavailableError
from crosscam.gallery import blobs
from crosscam.records.provenance import with_backbone
from crosscam.records.schema import embedding_column
from crosscam.search.loop import Search
from crosscam.search.query import Query
from crosscam.sightings import Crop
from tests.camera.rows import DIMENSION, START, on_disk, picture, rows, traces
from tests.waiting import wait_until


def first_round(network):
    return Search.start(Query(embedding=np.ones(DIMENSION)), network, None).next_round()


def size(network):
    return sum(each.sightings for each in network.status())


def test_bad_rows_are_refused_by_name_and_the_rest_are_stored(start):
    network = start(backbone="colour")
    network.add("gate", rows([0, 1], vectors=False))
    images = [picture(0, 3), picture(99), picture(2)[:60], b"text", picture(4)]
    added = network.add("gate", rows(range(5), vectors=False).set_column(3, "image", [images]))
    assert (added.stored, added.duplicates, added.conflicts) == (1, 1, 1)
    assert [(each.row, each.name) for each in added.refused] == [(1, "s1"), (2, "s2"), (3, "s3")]
    stored = network.get("gate", "s4").embedding
    assert np.allclose(stored, network.embed(picture(4)))


def test_nan_zero_and_foreign_embeddings_never_enter_a_gallery(start):
    network = start()
    vectors = np.ones((3, DIMENSION))
    vectors[0, 3], vectors[1] = np.nan, 0
    table = rows(range(3), images=False).set_column(3, "embedding", embedding_column(vectors))
    assert [each.name for each in network.add("gate", table).refused] == ["s0", "s1"]
    (refusal,) = network.add("gate", rows([7], dimension=5)).refused
    assert "5" in refusal.reason
    assert str(DIMENSION) in refusal.reason
    with pytest.raises(InputError, match=r"other@1.*precomputed@16.*reindex"):
        network.add("gate", with_backbone(rows([8]), "other@1"))
    assert [match.crop.id for match in first_round(network).matches] == ["s2"]


def test_a_time_with_no_zone_is_read_in_the_camera_s_or_the_site_s(start):
    network = start(zone="Europe/Berlin", cameras={"gate": {}, "pier": {"zone": "Asia/Tokyo"}})
    table = pa.table({"time": ["1970-01-02 00:00:00"], "embedding": [[1.0] * DIMENSION]})
    for camera, hours in (("gate", 23), ("pier", 15)):
        network.add(camera, table)
        assert network.recent(camera)[0].time == hours * 3600


def test_names_stay_text_and_each_has_a_folder_of_its_own(start, folder):
    names = ["../x", "..", "<b>", "=1+1", "Tor Süd", "Tor Sud", "01", "1", "A", "a", "ü" * 100]
    network = start(cameras=dict.fromkeys(names))
    for name in names:
        assert network.add(name, rows([1], camera=name)).stored == 1
    assert {match.crop.camera for match in first_round(network).matches} == set(names)
    files = list(folder.path.parent.rglob("gallery.sqlite"))
    assert len({str(path).lower() for path in files}) == len(names)
    assert {path.parent.parent for path in files} == {folder.cameras_dir}


def test_an_unknown_camera_and_one_that_is_down(start):
    network = start(cameras={"gate": {}, "pier": {}})
    network.add("gate", rows(range(4)))
    network.hosts.offline.add("pier")
    with pytest.raises(NotFoundError, match="no camera yard"):
        network.add("yard", rows([1]))
    with pytest.raises(UnavailableError, match="camera pier is down"):
        network.erase("pier", Erasure(ids=("s1",)))
    assert first_round(network).missing == {"pier"}
    assert [each.up for each in network.status()] == [True, False]
    sample, missing = network.sample(2)
    assert (sample["id"].to_pylist(), missing) == (["s2", "s3"], ["pier"])


def test_a_camera_whose_gallery_is_gone_does_not_come_back_empty(folder):
    cameras = {"gate": {}, "pier": {}}
    config = SiteConfig(retention="forever", backbone="colour", cameras=cameras)
    roster = Roster(folder, config, {"host": ("gate", "pier")}, established=frozenset({"pier"}))
    host = CameraHost("host", lambda *_: None, lambda _: None)
    host.configure(roster)
    answer = host.answer(ReadStatus(("gate", "pier")))
    assert (list(answer.reply), list(answer.failures)) == (["gate"], ["pier"])
    assert "gallery is missing" in str(answer.failures["pier"])
    assert not folder.gallery_file("pier").exists()
    host.configure(replace(roster, established=frozenset()))
    assert host.names() == ["gate", "pier"]
    host.close()


def test_a_nearly_full_disk_refuses_writes_while_searches_and_erasure_go_on(start, folder):
    start().add("gate", rows(range(5)))
    everything_mb = shutil.disk_usage(folder.path).total // 10**6 + 1
    network = start(limits={"min_free_disk_mb": everything_mb})
    with pytest.raises(StorageFullError, match="disk is full"):
        network.add("gate", rows([9]))
    assert network.erase("gate", Erasure(ids=("s0",))).ids == ["s0"]
    assert len(first_round(network).matches) == 4
    assert "disk is full" in network.status()[0].problem


def test_a_write_that_runs_out_of_room_stores_nothing_and_can_be_retried(start, monkeypatch):
    network = start()
    network.add("gate", rows(range(5)))
    append = blobs.append_vectors

    def on_a_small_disk(db, *arguments):
        db.execute(f"PRAGMA max_page_count = {next(pages)}")
        append(db, *arguments)

    pages = iter([1, 10**6])
    monkeypatch.setattr(blobs, "append_vectors", on_a_small_disk)
    with pytest.raises(StorageFullError):
        network.add("gate", rows(range(100)))
    assert len(first_round(network).matches) == 5
    assert network.add("gate", rows(range(100))).stored == 95


def test_a_search_is_answered_in_the_middle_of_a_write(start, monkeypatch):
    network = start()
    network.add("gate", rows(range(5)))
    writing, searched = threading.Event(), threading.Event()
    append = blobs.append_vectors

    def stalled(*arguments):
        writing.set()
        assert searched.wait(60)
        append(*arguments)

    monkeypatch.setattr(blobs, "append_vectors", stalled)
    writer = threading.Thread(target=network.add, args=("gate", rows(range(5, 9))))
    writer.start()
    assert writing.wait(60)
    assert (len(first_round(network).matches), size(network)) == (5, 5)
    searched.set()
    writer.join()
    assert size(network) == 9


def test_old_footage_is_kept_from_its_arrival_and_then_leaves_no_trace(start, folder):
    network = start(retention="1 second")
    table, before = rows(range(30)), time.time()
    network.add("gate", table)
    wait_until(lambda: size(network) == 0)
    assert time.time() >= before + 1
    wait_until(lambda: not on_disk(folder.path, traces(table)))
    assert size(start()) == 0


def test_the_size_cap_drops_the_earliest_arrivals(start):
    network = start(cameras={"gate": {"max_size_mb": 0.05}})
    for first in range(90, -1, -10):
        network.add("gate", rows(range(first, first + 10)))
    assert 40_000 < network.status()[0].stored_bytes <= 50_000
    kept = {crop.time - START for crop in network.recent("gate", limit=100)}
    assert set(range(10)) <= kept <= set(range(30))


def test_a_watched_folder_does_not_bring_an_erased_crop_back(start, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    (inbox / "2026-06-01_08-00-00.png").write_bytes(picture(1))
    cameras = {"gate": {"source": {"folder": inbox, "settle_s": 0}}}
    network = start(backbone="colour", cameras=cameras)
    (crop,) = wait_until(lambda: network.recent("gate"))
    assert network.status()[0].recording
    assert network.erase("gate", Erasure(ids=(crop.id,))).ids == [crop.id]
    (inbox / "2026-06-01_08-00-00 again.png").write_bytes(picture(1))
    (inbox / "2026-06-01_09-00-00.png").write_bytes(picture(2))
    network = start(backbone="colour", cameras=cameras)
    assert [each.image for each in wait_until(lambda: network.recent("gate"))] == [picture(2)]


def test_a_stream_that_is_not_recording_shows_as_a_gap(start, monkeypatch):
    monkeypatch.delenv("GATE_URL", raising=False)
    monkeypatch.setattr("crosscam.ingest.sources.load_detector", lambda _: None)
    began = time.time()
    cameras = {"gate": {"source": {"url_env": "GATE_URL"}}, "pier": {}}
    network = start(backbone="colour", cameras=cameras)
    wait_until(lambda: network.status()[0].problem)
    gaps = RecordingGaps(network)
    ((since, until),) = wait_until(lambda: gaps.refresh() or gaps.within(None))["gate"]
    assert began <= since <= until <= time.time()
    assert gaps.within(["pier"]) == gaps.within(None, end=began) == {}


def test_each_slow_uplink_carries_only_its_own_crops():
    link = Uplink(kbit_s=80, latency_ms=500)
    crops = [Crop(camera, "s", 0, bytes(10_000) + camera.encode()) for camera in "aab"]
    assert uplink_delay_s(crops, {"a": link, "b": link}, 2) == pytest.approx(2.5, abs=0.05)
    assert uplink_delay_s(crops, {"b": link}, 2) == pytest.approx(1.5, abs=0.05)


def test_retention_reaches_a_removed_camera_and_no_other(start, folder):
    network = start(cameras={"gate": {}, "pier": {}})
    network.add("gate", rows([1]))
    network.add("pier", rows([2], camera="pier"))
    start()
    expire_unused(folder, ["gate"], retention_s=3600)
    assert on_disk(folder.path, traces(rows([2])))
    expire_unused(folder, ["gate"], retention_s=0)
    assert not on_disk(folder.path, traces(rows([2])))
    assert [each.sightings for each in start(cameras={"gate": {}, "pier": {}}).status()] == [1, 0]
