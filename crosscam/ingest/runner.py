"""Run a camera's source on a thread of its own, and keep it running."""

import logging
import threading
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace

from crosscam.errors import CrosscamError
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.gaps import GapLog
from crosscam.ingest.health import StreamHealth
from crosscam.ingest.sources import BackOff, SegmentSink, Sink, SourceContext, StoppedError
from crosscam.ingest.status import FAULTS, SourceStatus
from crosscam.ingest.streams import record_stream
from crosscam.ingest.watching import FolderWatcher
from crosscam.masks import Masks
from crosscam.records.recordings import RecordingBook

logger = logging.getLogger(__name__)


class SourceRunner:
    """Turns one camera's stream or watched folder into sightings, on the node that runs it.

    Args:
        sink: Takes tables of crops, and returns once they are durable.
        progress: Durable notes, from which a new runner resumes.
        zone: For times in files that state none.
        book: The camera's recordings, which a watched folder needs.
        segment_sink: Takes the video of visits. Without it, none is cut.
    """

    def __init__(
        self,
        camera: str,
        source: SourceConfig,
        detector: DetectorConfig,
        *,
        sink: Sink,
        progress: MutableMapping[str, str],
        zone: str = "UTC",
        book: RecordingBook | None = None,
        masks: Masks = (),
        backbone: str = "",
        segment_sink: SegmentSink | None = None,
    ) -> None:
        self._context = SourceContext(
            camera, source, detector, zone, sink, progress, masks, backbone, segment_sink
        )
        self._book = book
        self._gaps = None if source.folder else GapLog(progress)
        self._health = StreamHealth(self._gaps) if self._gaps else None
        self._thread = threading.Thread(target=self._run, name="source", daemon=True)

    def start(self) -> None:
        """Begin. Trouble shows in `status`, and is never raised."""
        self._thread.start()

    def stop(self, timeout_s: float = 30.0) -> None:
        """Store the crops of a stream's open tracks, and wait for the thread to end."""
        self._context.stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def status(self) -> SourceStatus:
        """Return a snapshot of the source's state and counts."""
        status = self._context.status
        if fault := self._health and self._health.fault:
            return replace(status, fault=fault, error=status.error or FAULTS[fault])
        return replace(status)

    def gaps(self) -> list[tuple[float, float]]:
        """Return the start and end, in UTC seconds, of each time that a stream went unrecorded."""
        return self._gaps.gaps() if self._gaps else []

    def gap_history(self) -> tuple[list[tuple[float, float]], float | None]:
        """Return the gaps that have ended, and the start of one that has not."""
        return self._gaps.history() if self._gaps else ([], None)

    def _run(self) -> None:
        context = self._context
        back_off = BackOff(context.stopping)
        with suppress(StoppedError):
            while not context.stopping.is_set():
                try:
                    if context.source.folder and self._book:
                        FolderWatcher(context, context.source.folder, self._book).watch()
                    elif self._health:
                        record_stream(context, self._health)
                except CrosscamError as error:
                    context.report(str(error))
                except StoppedError:
                    raise
                except Exception as error:
                    # The text of an unforeseen error could hold the stream's URL.
                    context.report(f"the source failed with {type(error).__name__}")
                    if context.source.folder:
                        logger.exception("camera %r failed", context.camera)
                back_off.wait()
        context.status.state = "stopped"
