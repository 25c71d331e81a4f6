"""A camera keeps one copy of a recording, and what was erased from it stays erased."""

import hashlib
import shutil
import sqlite3
from contextlib import closing, nullcontext
from datetime import UTC, datetime

import numpy as np
import pytest

from cluster.commands._connect import Target
from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.errors import ConflictError, UnavailableError
from crosscam.gallery import layout
from crosscam.records.recordings import Ending
from crosscam.site_folder import SiteFolder
from tests.ingest.scenes import BLUE, GREEN, RED, colour_of, film
from tests.local_site import LocalSite
from tests.waiting import wait_until

#: Red and green are in view together, and blue comes later.
PASSES = [(0, RED), (1.8, GREEN), (9, BLUE)]
TEN, ELEVEN = "2026-06-01T10:00:00Z", "2026-06-01T11:00:00Z"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clip") / "clip.mp4", PASSES, 13)


@pytest.fixture
def add(ingest, clip, detector):
    return lambda start, *more, path=clip: ingest(path, "--camera", "a", "--start", start, *more)


@pytest.fixture
def other_tracker(tmp_path):
    """Options that give other frames, boxes and track numbers than the detector does."""
    lines = [
        f"{round(start * 10) + step + 1},{7 + colour},{9 + int(step * 3.6)},28,32,84\n"
        for start, colour in PASSES
        for step in range(1, 30, 4)
    ]
    (tmp_path / "other.txt").write_text("".join(lines))
    return "--tracks", tmp_path / "other.txt"


def seen(client):
    return {(each.time.hour, colour_of(each.image)) for each in all_of(client)}


def all_of(client):
    return client.recent_sightings("a", limit=200)


def erase(client, colour):
    ids = [each.id for each in all_of(client) if colour_of(each.image) == colour]
    client.erase(EraseRequest(sightings=[SightingRef(camera="a", id=name) for name in ids]))


def erase_blues_period(client, hour):
    start, end = (datetime(2026, 6, 1, hour, 0, second, tzinfo=UTC) for second in (8, 13))
    client.erase(EraseRequest(camera="a", start=start, end=end))


def test_another_start_is_refused_until_an_admin_replaces_the_first(
    open_site, add, clip, detector, tmp_path, monkeypatch
):
    client = open_site()
    stored = add(TEN)[1]["stored"]
    (known,) = client.recordings("a").latest()
    assert known.sha256 == hashlib.sha256(clip.read_bytes()).hexdigest()
    assert (known.name, known.start_s, known.origin) == ("clip.mp4", 1780308000, "option")

    calls, renamed = detector.calls, shutil.copy(clip, tmp_path / "renamed.mp4")
    assert add(TEN, path=renamed)[1]["duplicates"] == stored and detector.calls == calls
    status, _, said = add(ELEVEN, path=renamed)
    assert status == 1 and "--replace" in said and "2026-06-01 12:00:00+02:00" in said

    feeder = client.local.user("feeder", "ingest")
    with monkeypatch.context() as patch:
        patch.setattr(Target, "connect", lambda _: nullcontext(feeder))
        assert "only an admin" in add(ELEVEN, "--replace")[2]
    assert seen(client) == {(10, RED), (10, GREEN), (10, BLUE)}

    search = client.search(SearchRequest(image=all_of(client)[0].image))
    assert add(ELEVEN, "--replace")[1]["stored"] == stored
    assert add(ELEVEN, "--replace")[1]["stored"] == 0
    assert seen(client) == {(11, RED), (11, GREEN), (11, BLUE)}
    assert search.results and not client.get_search(search.search_id).results
    assert [each.start_s for each in client.recordings("a").latest()] == [1780311600]
    (entry,) = [each for each in client.audit_entries() if each.action == "replace recording"]
    assert known.sha256 in str(entry.details) and "1780308000" in str(entry.details)


def test_an_interrupted_replacement_loses_nothing_and_keeps_up_with_erasures(
    open_site, add, monkeypatch
):
    client = open_site()
    add(TEN)
    request = client.request

    def failing(method, path, **options):
        if path.endswith("/finished"):
            raise UnavailableError("interrupted")
        return request(method, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(client, "request", failing)
        assert add(ELEVEN, "--replace")[0] == 1
    assert len(seen(client)) == 6
    sha256 = client.recordings("a").latest()[0].sha256
    with pytest.raises(ConflictError, match="only an admin"):
        client.recordings("a").finish(Ending(sha256=sha256, generation=1, reached_s=13))
    erase_blues_period(client, 10)
    assert add(ELEVEN, "--replace")[0] == 0
    assert seen(client) == {(11, RED), (11, GREEN)}


def test_what_was_erased_stays_erased_with_another_start_and_another_tracker(
    open_site, add, other_tracker
):
    client = open_site()
    add(TEN)
    erase(client, RED)
    erase_blues_period(client, 10)
    assert add(TEN, *other_tracker)[1]["stored"]
    assert seen(client) == {(10, GREEN)}
    add(ELEVEN, "--replace")
    assert seen(client) == {(11, GREEN)}
    stored = add(ELEVEN, "--replace", *other_tracker)[1]["stored"]
    assert seen(client) == {(11, GREEN)} and len(all_of(client)) == stored


def test_a_new_start_loses_no_sighting_beside_an_erased_one(open_site, add):
    client = open_site()
    add(TEN)
    client.erase(EraseRequest(sightings=[SightingRef(camera="a", id=all_of(client)[1].id)]))
    kept = sorted(each.image for each in all_of(client))
    add(ELEVEN, "--replace")
    assert sorted(each.image for each in all_of(client)) == kept
    assert {hour for hour, _ in seen(client)} == {11}


def test_a_first_try_that_stored_nothing_holds_no_start(open_site, add, tmp_path):
    client = open_site()
    (tmp_path / "corners.txt").write_text("1,1,150,40,180,120\n")
    assert "corners" in add(TEN, "--tracks", "corners.txt")[2]
    assert add(ELEVEN)[0] == 0 and len(seen(client)) == 3


def test_a_watched_folder_sets_aside_a_recording_that_has_another_start(
    open_site, add, clip, tmp_path
):
    (inbox := tmp_path / "inbox").mkdir()
    client = open_site(cameras={"a": {"source": {"folder": str(inbox), "settle_s": 0}}})
    add(TEN)
    erase(client, RED)
    for name in ("20260601T100000Z.mp4", "20260601T110000Z.mp4"):
        shutil.copy(clip, tmp_path / name).rename(inbox / name)
    (status,) = wait_until(
        lambda: [each for each in client.local.network.status() if each.set_aside]
    )
    assert ["110000Z" in problem and "--replace" in problem for problem in status.set_aside] == [
        True
    ]
    assert seen(client) == {(10, GREEN), (10, BLUE)}


def test_recordings_expire_unless_something_was_erased_from_them(open_site, add, tmp_path):
    client = open_site()
    add(TEN)
    erase(client, RED)
    add(ELEVEN, path=film(tmp_path / "other.mp4", [(0, RED)], 2))
    client.local.camera("a").gallery.expire(np.inf)
    assert [each.name for each in client.recordings("a").latest()] == ["clip.mp4"]
    add(TEN, "--restart")
    assert seen(client) == {(10, GREEN), (10, BLUE)}


@pytest.fixture
def as_format_1(open_site, add, tmp_path, monkeypatch):
    """Ingest and erase, and then keep of the gallery only what release 0.1.0 stored."""

    def reopen(erasing):
        client = open_site()
        add(TEN)
        erasing(client)
        client.local.close()
        folder = SiteFolder(tmp_path / "site")
        path = folder.gallery_file("a")
        with closing(sqlite3.connect(old := tmp_path / "old.sqlite")) as db:
            db.executescript(f"{layout.FIRST}; PRAGMA user_version = 1; ATTACH '{path}' AS new")
            for (table,) in db.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ).fetchall():
                columns = ", ".join(
                    row[1] for row in db.execute(f"PRAGMA main.table_info({table})")
                )
                db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
            db.commit()
        shutil.rmtree(path.parent)
        path.parent.mkdir()
        old.rename(path)
        sites.append(LocalSite(folder, None))
        monkeypatch.setattr(Target, "connect", lambda _: nullcontext(sites[0].admin))
        return sites[0].admin

    sites = []
    yield reopen
    for site in sites:
        site.close()


def test_a_recording_of_the_last_release_is_known_by_its_name_and_its_crops(
    as_format_1, add, tmp_path
):
    client = as_format_1(lambda client: None)
    count = len(all_of(client))
    namesake = film(tmp_path / "clip.mp4", [(0, BLUE)], 2)
    assert add("2026-06-01T09:00:00Z", "--replace", path=namesake)[0] == 0
    assert "--replace" in add(ELEVEN)[2]
    assert add(TEN)[1]["stored"] == 0
    assert sum(each.time.hour == 10 for each in all_of(client)) == count
    add(ELEVEN, "--replace")
    assert seen(client) == {(9, BLUE), (11, RED), (11, GREEN), (11, BLUE)}


@pytest.mark.parametrize("by_period", [False, True])
def test_what_the_last_release_erased_stays_erased(as_format_1, add, other_tracker, by_period):
    client = as_format_1(lambda c: erase_blues_period(c, 10) if by_period else erase(c, BLUE))
    add(TEN, *other_tracker)
    assert seen(client) == {(10, RED), (10, GREEN)}
    add(ELEVEN, "--replace", *other_tracker)
    assert seen(client) == {(11, RED), (11, GREEN)}
