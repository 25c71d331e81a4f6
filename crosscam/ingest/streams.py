"""Record a live stream: one thread keeps up with the camera, and another analyses what it can."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from crosscam.errors import CrosscamError, UnavailableError
from crosscam.ingest.choosing import crops_table
from crosscam.ingest.cuts import Cut
from crosscam.ingest.dozing import LONGEST_DOZE_S
from crosscam.ingest.filming import Filmer, Still, with_stills
from crosscam.ingest.frames import Frame
from crosscam.ingest.health import StreamHealth
from crosscam.ingest.live_choosing import LiveChooser
from crosscam.ingest.sources import BackOff, SourceContext
from crosscam.ingest.video import Video

#: This much footage may wait for analysis. When more comes, the oldest frame is skipped.
QUEUE_S = LONGEST_DOZE_S + 1
_MOST_QUEUED = 150
#: If even decoding falls this far behind, the backlog is dropped by connecting again.
MAX_LAG_S = 20.0
_LATE_S = 10.0
#: A connection that lasts this long was sound, and resets the back-off.
_SOUND_S = 10.0


class _Connection:
    """Decodes a stream on its own thread, into a bounded queue."""

    def __init__(self, context: SourceContext, health: StreamHealth) -> None:
        self._context, self._health = context, health
        room = min(math.ceil(QUEUE_S * context.detector.frames_per_s), _MOST_QUEUED)
        self._frames: deque[tuple[Frame, list[Still]]] = deque(maxlen=room)
        self._changed = threading.Condition()
        self._closed = False
        self._ending: Exception | None = None
        threading.Thread(target=self._read, name="stream-reader", daemon=True).start()

    def frames(self) -> Iterator[tuple[Frame, list[Still]]]:
        """Yield frames, with their stills, until told to stop. Raise what ended the stream."""
        while not self._context.stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._frames or self._ending, timeout=0.2)
                frame = self._frames.popleft() if self._frames else None
                if frame is None and self._ending:
                    raise self._ending
            if frame is not None:
                yield frame

    def close(self) -> None:
        """Have the reader hang up."""
        self._closed = True

    def _read(self) -> None:
        source = self._context.source
        ending: Exception = UnavailableError(f"{source.label}: the stream ended")
        try:
            with Video.open_stream(source) as video:
                self._fill(video)
        except Exception as error:
            ending = error
        with self._changed:
            self._ending = ending
            self._changed.notify()

    def _fill(self, video: Video) -> None:
        status, per_s = self._context.status, self._context.detector.frames_per_s
        start_s = float("inf")
        decoded = video.frames(masks=self._context.masks, doze=True)
        for frame, stills in with_stills(decoded, per_s, self._context.segment_sink is not None):
            if self._closed:
                return
            # The frame that was least delayed ties the stream's clock best to this machine's.
            implied_start_s = time.time() - frame.offset_s
            frame.start_s = start_s = min(start_s, implied_start_s)
            lag_s, full = implied_start_s - start_s, len(self._frames) == self._frames.maxlen
            self._health.decoded(behind=full or lag_s > _LATE_S)
            if lag_s > MAX_LAG_S:
                status.skipped_frames += round(lag_s * per_s)
                raise UnavailableError(f"{video.name}: the stream fell {lag_s:.0f} s behind")
            with self._changed:
                status.skipped_frames += full
                self._frames.append((frame, stills))
                self._changed.notify()


def record_stream(context: SourceContext, health: StreamHealth) -> None:
    """Record until told to stop. A stream that drops or ends is connected again, with back-off."""
    back_off, status = BackOff(context.stopping), context.status
    while not context.stopping.is_set():
        context.load_finder().reset()
        connected_s = time.monotonic()
        frames_before = status.frames
        _record_connection(context, health)
        if status.frames > frames_before and time.monotonic() - connected_s > _SOUND_S:
            back_off.reset()
        back_off.wait()
        status.reconnects += 1


def _record_connection(context: SourceContext, health: StreamHealth) -> None:
    status, chooser = context.status, LiveChooser(context.detector)
    finder, filmer = context.load_finder(), Filmer(context.detector, chooser.name_of)
    connection = _Connection(context, health)
    try:
        for frame, stills in connection.frames():
            status.state, status.error = "recording", None
            health.analysed(frame)
            seen = finder.find(frame)
            _store(context, chooser.add(frame, seen))
            context.store_video(filmer.add(frame, stills, finder.detected, seen))
            status.frames += 1
    except CrosscamError as error:
        context.report(str(error))
    finally:
        connection.close()
        health.disconnected()
    last = finder.finish()
    _store(context, chooser.finish(last))
    context.store_video(filmer.finish(last))


def _store(context: SourceContext, crops: list[Cut]) -> None:
    if crops:
        label = context.source.label
        for refusal in context.store(crops_table(crops, context.camera, label)):
            context.refuse(label, refusal.reason)
