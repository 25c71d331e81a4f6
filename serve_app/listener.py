"""The site's port. `crosscam serve` holds it, and hands the socket to each replica.

Replicas then answer HTTP themselves, with no proxy in between, and a connection that arrives
while one restarts waits for it.
"""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BACKLOG = 2048


@contextmanager
def offering(listener: socket.socket, path: Path) -> Iterator[None]:
    """Give `listener` to each of this user's processes that calls `take(path)` meanwhile."""
    with socket.socket(socket.AF_UNIX) as counter:
        path.unlink(missing_ok=True)
        counter.bind(str(path))
        path.chmod(0o600)
        counter.listen()

        def hand_out() -> None:
            while counter.fileno() >= 0:
                with suppress(OSError), counter.accept()[0] as replica:
                    socket.send_fds(replica, [b"."], [listener.fileno()])

        threading.Thread(target=hand_out, name="listener", daemon=True).start()
        yield


def take(path: Path) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as counter:
        counter.connect(str(path))
        (descriptor,) = socket.recv_fds(counter, 1, 1)[1]
    listener = socket.socket(fileno=descriptor)
    listener.set_inheritable(False)
    return listener
