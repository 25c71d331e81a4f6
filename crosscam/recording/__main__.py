"""A recorder's process: it follows one file of streams, until the file or its parent is gone."""

import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from crosscam.recording.recorder import Recorder
from crosscam.recording.streams import load_streams

_LOOK_EVERY_S = 0.5


def record(streams_file: Path, parent: int) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    running: list[Recorder] = []
    try:
        while not stopping.is_set() and os.getppid() == parent:
            try:
                wanted = load_streams(streams_file.read_bytes())
            except FileNotFoundError:
                break
            _stop([each for each in running if each.stream not in wanted])
            kept = {each.stream: each for each in running}
            running = [kept.get(stream) or Recorder(stream) for stream in wanted]
            stopping.wait(_LOOK_EVERY_S)
    finally:
        _stop(running)


def _stop(recorders: list[Recorder]) -> None:
    with ThreadPoolExecutor(len(recorders) or 1) as pool:
        list(pool.map(Recorder.stop, recorders))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    record(Path(sys.argv[1]), int(sys.argv[2]))
