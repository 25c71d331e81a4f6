"""Calls to the camera actors of this machine over Unix sockets, at a tenth of a Ray call's CPU.

A message is its length and then its bytes. A connection carries one call at a time. The sockets
lie in a folder that only the site's user can enter.
"""

import logging
import select
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from crosscam.search.protocol import Lane

_LENGTH_BYTES = 8
_READ_BYTES = 2**17
_IDLE_CONNECTIONS = 16

log = logging.getLogger(__name__)


def listen(path: Path, answer: Callable[[bytes], bytes], threads: int) -> None:
    """Answer calls at `path`, up to `threads` at once, for as long as this process lives."""
    listener, turn = socket.socket(socket.AF_UNIX), threading.Semaphore(threads)
    path.unlink(missing_ok=True)
    listener.bind(str(path))
    listener.listen(socket.SOMAXCONN)

    def converse(connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(ConnectionError):
            while length := int.from_bytes(stream.read(_LENGTH_BYTES)):
                if len(request := stream.read(length)) < length:
                    return
                with turn:
                    reply = answer(request)
                connection.sendall(_framed(reply))

    def accept() -> None:
        while True:
            try:
                threading.Thread(target=converse, args=listener.accept()[:1], daemon=True).start()
            except (OSError, RuntimeError) as error:
                log.error("a call is refused, for lack of files or threads: %s", error)
                time.sleep(1)

    threading.Thread(target=accept, name="calls", daemon=True).start()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_LENGTH_BYTES) + message


class SocketCall:
    """No method blocks, so a host that stalls in the middle of a message holds up no other."""

    def __init__(self, connection: socket.socket, request: bytes) -> None:
        self.connection = connection
        self._unsent, self._received = memoryview(_framed(request)), bytearray()

    @property
    def awaits(self) -> int:
        """The event of `poll` after which `step` can go on."""
        return select.POLLOUT if self._unsent else select.POLLIN

    def step(self) -> bytes | None:
        """Send or receive more. Return the reply once it is whole, or raise `OSError`."""
        if self._unsent:
            self._unsent = self._unsent[self.connection.send(self._unsent) :]
            return None
        if not (piece := self.connection.recv(_READ_BYTES)):
            raise ConnectionResetError
        self._received += piece
        whole = _LENGTH_BYTES + int.from_bytes(self._received[:_LENGTH_BYTES])
        return bytes(self._received[_LENGTH_BYTES:]) if len(self._received) >= whole else None


class SocketCalls:
    """The `Carrier` for hosts that listen in `folder`, each under its name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._idle: dict[str, list[socket.socket]] = defaultdict(list)

    def send(self, host: str, lane: Lane, request: bytes) -> SocketCall | None:
        # A kept connection fails at once if the host has restarted since.
        with suppress(IndexError):
            while not (call := _begin(self._idle[host].pop(), request)):
                continue
            return call
        connection = socket.socket(socket.AF_UNIX)
        connection.setblocking(False)
        connection.connect_ex(str(self._folder / host))
        return _begin(connection, request)

    def wait(self, calls: Mapping[str, SocketCall], timeout_s: float) -> dict[str, bytes | None]:
        hosts = {call.connection.fileno(): host for host, call in calls.items()}
        deadline, poll = time.monotonic() + timeout_s, select.poll()
        for descriptor, host in hosts.items():
            poll.register(descriptor, calls[host].awaits)
        ended: dict[str, bytes | None] = {}
        while len(ended) < len(calls):
            if not (events := poll.poll(1000 * max(deadline - time.monotonic(), 0))):
                break
            for descriptor, _ in events:
                host = hosts[descriptor]
                poll.unregister(descriptor)
                try:
                    reply = calls[host].step()
                except OSError:
                    ended[host] = None
                    calls[host].connection.close()
                    continue
                if reply is None:
                    poll.register(descriptor, calls[host].awaits)
                else:
                    ended[host] = reply
                    self._keep(host, calls[host].connection)
        return ended

    def give_up(self, call: SocketCall) -> None:
        with suppress(OSError):  # The host then hangs up once it is done.
            call.connection.shutdown(socket.SHUT_WR)

    def has_ended(self, call: SocketCall) -> bool:
        poll = select.poll()
        poll.register(call.connection, select.POLLIN)
        return bool(poll.poll(0))

    def forget(self, host: str) -> None:
        self._idle.pop(host, None)

    def _keep(self, host: str, connection: socket.socket) -> None:
        if len(idle := self._idle[host]) < _IDLE_CONNECTIONS:
            idle.append(connection)
        else:
            connection.close()


def _begin(connection: socket.socket, request: bytes) -> SocketCall | None:
    call = SocketCall(connection, request)
    try:
        call.step()
    except OSError:
        connection.close()
        return None
    return call
