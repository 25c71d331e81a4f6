"""Calls over Unix sockets, to hosts that answer, stall, fail and restart."""

import random
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from actors.sockets import SocketCalls, listen
from crosscam.search.protocol import Lane
from tests.waiting import wait_until


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        yield Path(short)


def ask(calls, requests, timeout_s=20):
    sent = {host: calls.send(host, Lane.SEARCH, request) for host, request in requests.items()}
    return sent, calls.wait({host: call for host, call in sent.items() if call}, timeout_s)


def silent(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


def test_each_caller_gets_its_own_replies_whatever_their_size(folder):
    for host in "ab":
        listen(folder / host, lambda request, host=host: request[::-1] + host.encode(), 2)
    calls = SocketCalls(folder)

    def caller(seed):
        chance = random.Random(seed)
        for _ in range(12):
            requests = {host: chance.randbytes(int(2 ** chance.uniform(0, 21))) for host in "ab"}
            expected = {host: each[::-1] + host.encode() for host, each in requests.items()}
            assert ask(calls, requests)[1] == expected

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(caller, range(6)))


def test_a_host_that_reads_nothing_holds_up_no_other(folder):
    listen(folder / "well", bytes.upper, 1)
    calls = SocketCalls(folder)
    with silent(folder / "stalled"):
        stalled = calls.send("stalled", Lane.SEARCH, bytes(2**22))
        well = calls.send("well", Lane.SEARCH, b"hello")
        assert calls.wait({"stalled": stalled, "well": well}, 0.3) == {"well": b"HELLO"}
        calls.give_up(stalled)
        assert not calls.has_ended(stalled)
    assert calls.has_ended(stalled)


def test_a_late_reply_reaches_no_later_call(folder):
    go = threading.Event()
    listen(folder / "slow", lambda request: go.wait() and request, 2)
    calls = SocketCalls(folder)
    sent, replies = ask(calls, {"slow": b"first"}, timeout_s=0.01)
    calls.give_up(sent["slow"])
    assert not replies and not calls.has_ended(sent["slow"])
    go.set()
    wait_until(lambda: calls.has_ended(sent["slow"]))
    assert ask(calls, {"slow": b"second"})[1] == {"slow": b"second"}


def test_a_host_that_is_away_dies_or_restarts(folder):
    calls = SocketCalls(folder)
    assert calls.send("host", Lane.SEARCH, b"?") is None
    with silent(folder / "host") as listener:
        kept, broken = (calls.send("host", Lane.SEARCH, b"?") for _ in range(2))
        with listener.accept()[0] as first, listener.accept()[0] as second:
            first.sendall((2).to_bytes(8) + b"ok")
            assert calls.wait({"host": kept}, 20) == {"host": b"ok"}
            second.sendall((9).to_bytes(8) + b"half")
    assert calls.wait({"host": broken}, 20) == {"host": None}
    listen(folder / "host", bytes.upper, 1)
    assert ask(calls, {"host": b"back"})[1] == {"host": b"BACK"}
