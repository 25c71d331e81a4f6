"""Searches and changes of a gallery do not hold each other up."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crosscam.gallery import grouping
from crosscam.search.protocol import StaleModelError
from tests.gallery.walkers import Host, assert_as_if_built_at_once, model, vectors_on_disk
from tests.waiting import wait_until


@pytest.fixture
def host(tmp_path):
    with closing(Host.opened(tmp_path, model(0))) as host:
        host.add(range(0, 400, 2))
        yield host


@pytest.fixture
def apart():
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit


def stall_once(monkeypatch, name):
    """Hold up the next call of a function of `grouping`. Return 'it began' and 'let it go on'."""
    began, released, function = threading.Event(), threading.Event(), getattr(grouping, name)

    def stalled(*arguments, **more):
        monkeypatch.setattr(grouping, name, function)
        began.set()
        assert released.wait(30)
        return function(*arguments, **more)

    monkeypatch.setattr(grouping, name, stalled)
    return began, released


def test_a_snapshot_stays_whole_while_rows_come_and_go(tmp_path, host, apart):
    def content(held):
        return [each.tolist() for each in (held.keys, held.firsts, held.vectors())]

    with host.gallery.index.reading() as held:
        before = content(held)
        host.add([397, 395])
        erasure = apart(host.erase, [398])
        wait_until(lambda: len(host.gallery.index) == 201, every_s=0.01)
        assert_as_if_built_at_once(host, [*range(0, 398, 2), 395, 397], model(0))
        assert content(held) == before
        assert not erasure.done()
    assert erasure.result() == ["s398"]
    assert not vectors_on_disk(tmp_path, [398])


def test_a_search_does_not_wait_for_a_write(host, apart, monkeypatch):
    began, released = stall_once(monkeypatch, "renew")
    adding = apart(host.add, range(1, 400, 2))
    assert began.wait(30)
    assert_as_if_built_at_once(host, range(0, 400, 2), model(0))
    released.set()
    adding.result()
    assert_as_if_built_at_once(host, range(400), model(0))


def test_searches_and_writes_go_on_while_a_model_is_prepared(host, apart, monkeypatch):
    began, released = stall_once(monkeypatch, "group")
    preparing = apart(host.bidder.prepare_model, model(1))
    assert began.wait(30)
    host.erase(range(100, 110))
    host.add([*range(201, 221, 2), 500])
    live = {*range(0, 400, 2), *range(201, 221), 500} - set(range(100, 110))
    assert_as_if_built_at_once(host, live, model(0))
    with pytest.raises(StaleModelError):
        host.bids(model(1))
    released.set()
    preparing.result()

    host.add([3])
    for each in (model(0), model(1)):
        assert_as_if_built_at_once(host, {*live, 3}, each)
    both = host.gallery.index.nbytes
    host.bidder.set_model(model(1))
    assert host.gallery.index.nbytes < both
    with pytest.raises(StaleModelError):
        host.bids(model(0))
