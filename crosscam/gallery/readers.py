"""Who is reading a gallery's snapshots. Writers wait for readers, and never the other way."""

import threading
import time
from collections.abc import Iterable
from typing import Self

#: No round takes so long. An erasure is not to be put off for ever by a reader that hangs.
_PATIENCE_S = 10.0


class Reader:
    """One thread's hold on the snapshots that it takes, of any galleries, until it exits."""

    def __init__(self) -> None:
        self._joined: list[set[Reader]] = []
        self._busy = threading.Lock()

    def __enter__(self) -> Self:
        self._busy.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        for readers in self._joined:
            readers.discard(self)
        self._busy.release()

    def join(self, readers: set["Reader"]) -> None:
        """Be one of a gallery's `readers`."""
        readers.add(self)
        self._joined.append(readers)

    @staticmethod
    def wait_for(readers: Iterable["Reader"]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        for reader in readers:
            if reader._busy.acquire(timeout=max(deadline - time.monotonic(), 0)):
                reader._busy.release()
