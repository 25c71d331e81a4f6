"""The index files are derived: whatever becomes of them, a gallery bids as its store says."""

import errno
import os
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.errors import StorageFullError
from crosscam.gallery import index
from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.store import GalleryStore
from crosscam.search.local import TableGallery
from crosscam.sightings import sighting_keys
from tests.camera.rows import DIMENSION, rows
from tests.gallery.walkers import COUNT, Host, assert_as_if_built_at_once, model, vectors_on_disk

FILES = ("gallery.vectors", "gallery.records")


class History:
    """A gallery, and the sightings that it should hold, in order of arrival."""

    def __init__(self, folder, rng):
        self.folder, self.rng, self.model = folder, rng, model(0)
        self.host = Host.opened(folder, self.model)
        self.live, self.erased, self.earlier = [], set(), {}
        self.add()

    def add(self):
        middle, spread = self.rng.integers(COUNT), self.rng.choice([10, 300])
        numbers = self.rng.normal(middle, spread, self.rng.integers(1, 150)).astype(int) % COUNT
        numbers = list(dict.fromkeys(numbers.tolist()))
        self.host.add(numbers)
        self.live += [n for n in numbers if n not in self.live and n not in self.erased]

    def erase(self):
        numbers = self.rng.permutation(self.live)[: self.rng.integers(1, 30)].tolist()
        self.host.erase(numbers)
        self.erased.update(numbers)
        self.live = [number for number in self.live if number not in self.erased]

    def cap(self):
        most = self.host.gallery.stored_bytes * self.rng.choice([0, 0.5, 0.9])
        del self.live[: self.host.gallery.expire(max_bytes=most)]

    def new_model(self):
        self.model = [None, model(0), model(1)][self.rng.integers(3)]
        self.host.bidder.set_model(self.model)

    def prepare_model(self):
        self.host.bidder.prepare_model(model(2))

    def note_files(self):
        self.earlier = {name: (self.folder / name).read_bytes() for name in FILES}

    def reopen(self, meanwhile=lambda: None):
        self.host.close()
        meanwhile()
        self.host = Host.opened(self.folder, self.model)

    def kill_and_lose_writes(self):
        """The store is as it is this moment, and any block of the index may be as it once was."""
        copy = self.folder.with_name(self.folder.name + "+")
        self.folder = shutil.copytree(self.folder, copy)
        for name, content in self.earlier.items():
            with (copy / name).open("r+b") as file:
                for start in np.flatnonzero(self.rng.random(len(content) // 512) < 0.5) * 512:
                    file.seek(start)
                    file.write(content[start : start + 512])
        self.reopen()

    def damage(self):
        def spoil():
            path = self.folder / self.rng.choice(FILES)
            content = np.fromfile(path, np.uint8)
            content[self.rng.integers(0, max(len(content), 1), min(len(content), 20))] ^= 0x90
            path.unlink()
            if self.rng.random() < 0.8:
                content[: self.rng.choice([len(content), len(content) // 3])].tofile(path)

        self.reopen(spoil)

    def expire_while_closed(self):
        def expire():
            with closing(GalleryStore(self.folder / "gallery.sqlite", "", 0)) as store:
                store.delete(store.oldest_rows(np.inf, 20))
            assert not vectors_on_disk(self.folder, self.live[:20])
            del self.live[:20]

        self.reopen(expire)


STEPS = ["add", "add", *(name for name in vars(History) if not name.startswith("_"))]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000), st.sampled_from([0, 8192]))
def test_any_history_bids_as_a_gallery_built_at_once(tmp_path_factory, seed, in_place):
    history = History(tmp_path_factory.mktemp("history") / "g", np.random.default_rng(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_MOST_IN_PLACE", in_place)
        for step in history.rng.choice(STEPS, 10):
            getattr(history, step)()
            assert_as_if_built_at_once(history.host, history.live, history.model)
    assert vectors_on_disk(history.folder, range(COUNT)) == len(history.live)
    assert vectors_on_disk(history.folder, history.live) == len(history.live)
    history.host.close()


@pytest.fixture
def host(tmp_path):
    with closing(Host.opened(tmp_path, model(0))) as host:
        host.add(range(300))
        yield host


def counted(monkeypatch, owner, name):
    """Return a list that gets the length of the method's first argument at each call."""
    lengths, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self, a: lengths.append(len(a)) or method(self, a))
    return lengths


def test_reopening_reads_and_projects_only_what_the_files_lack(tmp_path, host, monkeypatch):
    host.add(range(500, 600))
    host.erase([100])
    host.add([400])
    host.close()
    read = counted(monkeypatch, GalleryStore, "vectors_at")
    projected = counted(monkeypatch, CameraAppearance, "project")
    Host.opened(tmp_path, model(0)).close()
    assert (read, projected) == ([], [])
    with (tmp_path / FILES[0]).open("r+b") as file:
        file.write(b"damage")
    Host.opened(tmp_path, model(0)).close()
    assert (read, projected) == ([1], [1])


def test_mapped_vectors_are_not_counted_as_resident_and_are_the_owners_alone(tmp_path, host):
    assert host.gallery.index.nbytes < 55 * 300
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in FILES} == {0o600}


def test_an_older_store_takes_no_sighting_from_a_newer_index(tmp_path, host):
    host.close()
    older = (tmp_path / "gallery.sqlite").read_bytes()
    with closing(Host.opened(tmp_path, model(0))) as later:
        later.add(range(300, 400))
        later.erase([7])
    (tmp_path / "gallery.sqlite").write_bytes(older)
    with closing(Host.opened(tmp_path, model(0))) as restored:
        assert_as_if_built_at_once(restored, range(300), model(0))
    assert not vectors_on_disk(tmp_path, range(300, 400))


def test_a_second_opener_leaves_the_files_alone_until_it_erases(tmp_path, host):
    before = [(tmp_path / name).read_bytes() for name in FILES]
    with closing(Host.opened(tmp_path, model(1))) as second:
        assert_as_if_built_at_once(second, range(300), model(1))
        assert [(tmp_path / name).read_bytes() for name in FILES] == before
        second.erase([3])
        assert not vectors_on_disk(tmp_path, [3])


def no_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_refuses_sightings_but_searches_and_erases(tmp_path, host, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", no_room)
    with pytest.raises(StorageFullError):
        host.add(range(300, 600))
    assert host.erase([0]) == ["s0"]
    assert_as_if_built_at_once(host, range(1, 300), model(0))
    assert vectors_on_disk(tmp_path, range(600)) == 299
    monkeypatch.undo()
    assert len(host.add(range(300, 600)).fresh) == 300


def test_files_that_cannot_be_overwritten_are_deleted(tmp_path, host, monkeypatch):
    monkeypatch.setattr(os, "pwrite", no_room)
    host.erase([0])
    assert not vectors_on_disk(tmp_path, range(300))
    host.add(range(300, 400))
    assert_as_if_built_at_once(host, range(1, 400), model(0))
    host.close()
    with closing(Host.opened(tmp_path, model(0))) as again:
        assert_as_if_built_at_once(again, range(1, 400), model(0))


def test_what_the_store_fails_to_delete_is_still_found(host, monkeypatch):
    def full(*_, **__):
        raise StorageFullError("full")

    monkeypatch.setattr(GalleryStore, "delete", full)
    with pytest.raises(StorageFullError):
        host.gallery.expire(max_bytes=1000)
    assert_as_if_built_at_once(host, range(300), model(0))


def test_a_gallery_of_format_1_gets_an_index(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "cluster/format_1/stores.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (folder,) = (tmp_path / "site" / "cameras").iterdir()
    kept = [number for number in range(30) if number not in (5, 10, 11, 12)]
    expected = Host(TableGallery(rows(kept)), model(0)).bids(model(0))
    assert sorted(expected[0]) == sorted(sighting_keys(f"s{number}" for number in kept))
    fingerprint = load_backbone(BackboneConfig.parse(f"precomputed:{DIMENSION}")).fingerprint
    read = counted(monkeypatch, GalleryStore, "vectors_at")
    for _ in range(2):
        with closing(Host.opened(folder, model(0), fingerprint)) as host:
            assert host.bids(model(0)) == expected
    assert read == [len(kept)]
