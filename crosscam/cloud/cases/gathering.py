"""What a case still needs from the cameras: where its crops come from, and its visits' clips."""

import shutil
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from crosscam.camera.provenance import Trace
from crosscam.cases.changes import Name
from crosscam.cases.stops import Stop, clips_of, recorded_stops
from crosscam.cases.store import StoredCase
from crosscam.client.case_models import QUERY_VISIT, KeptClip, MissingClip, Provenance
from crosscam.client.clip_models import Clip
from crosscam.clips.segments import MARGIN_S
from crosscam.cloud.clips import Clips
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.config import MB
from crosscam.errors import CrosscamError, StorageFullError, TooLargeError, UnavailableError
from crosscam.monitoring.events import BrowseEvent

MOST_CLIP_BYTES = 2000 * MB
#: A long visit's clip comes in parts of a minute.
MOST_PARTS = 10
#: A clip that ends this near to the present, with its subject in view, may yet grow.
_LIVE_S = 120.0
_UNFINISHED = "the visit was still going on"


class Part(NamedTuple):
    """The times of a clip that was read, and the starts of the parts next to it."""

    start: datetime
    end: datetime
    around: list[datetime]
    unfinished: bool


@dataclass
class Gathered:
    """It is added to the case as that is when it is stored, which others may have changed."""

    #: Of the backbone that made `embeddings`.
    fingerprint: str
    provenance: dict[Name, Provenance] = field(default_factory=dict)
    embeddings: dict[str, bytes] = field(default_factory=dict)
    clips: list[KeptClip] = field(default_factory=list)
    #: The hashes of the case's clips that a longer one takes the place of.
    replaced: set[str] = field(default_factory=set)
    #: For each visit whose clip was asked for: why it is lacking, or None.
    reasons: dict[str, str | None] = field(default_factory=dict)

    def add_to(self, case: StoredCase) -> None:
        stops = {stop.visit: stop for stop in recorded_stops(case)}
        for match in case.matches:
            match.provenance = match.provenance or self.provenance.get((match.camera, match.id))
        if source := case.query.sighting:
            found = self.provenance.get((source.camera, source.id))
            case.query_provenance = case.query_provenance or found
        for visit in self.embeddings.keys() & stops:
            embeddings = case.resumption.embeddings.setdefault(self.fingerprint, {})
            embeddings.setdefault(visit, self.embeddings[visit])

        clips = {(c.visit, c.sha256): c for c in (*case.clips, *self.clips) if c.visit in stops}
        kept = (clip for clip in clips.values() if clip.sha256 not in self.replaced)
        case.clips = sorted(kept, key=lambda clip: clip.start)
        case.clip_count = len({clip.visit for clip in case.clips})
        reasons = {each.visit: each.reason for each in case.missing_clips} | self.reasons
        case.missing_clips = [
            MissingClip(visit=visit, camera=stop.camera, time=stop.time, reason=reason)
            for visit, stop in stops.items()
            if (reason := reasons.get(visit))
        ]


class Gathering:
    """One pass over a case. It holds no lock, and one clip at a time in memory."""

    def __init__(
        self, stores: Stores, network: Network, clips: Clips, fingerprint: str, case: StoredCase
    ) -> None:
        self._stores, self._network, self._clips, self._case = stores, network, clips, case
        self._found = Gathered(fingerprint)
        self._kept = list(case.clips)
        self._down: dict[str, str] = {}
        self._corrections = {match.visit: match.provenance for match in case.matches}
        self._corrections[QUERY_VISIT] = case.query_provenance

    def run(self) -> Gathered:
        stops = recorded_stops(self._case)
        self._trace(stops)
        lacking = {each.visit for each in self._case.missing_clips}
        # The query comes last, as a confirmed visit may be its own.
        for stop in sorted(stops, key=lambda stop: stop.visit == QUERY_VISIT):
            clips = clips_of(stop, stops, self._kept)
            shown = all(any(c.shows(at) for c in clips) for at in stop.sightings.values())
            if not shown or stop.visit in lacking:
                self._found.reasons[stop.visit] = self._copy_visit(stop)
        return self._found

    def _trace(self, stops: list[Stop]) -> None:
        case, ids = self._case, dict[str, list[str]]()
        for match in case.matches:
            if not match.provenance:
                ids.setdefault(match.camera, []).append(match.id)
        if (source := case.query.sighting) and not case.query_provenance:
            ids.setdefault(source.camera, []).append(source.id)
        if not (cameras := tuple(ids.keys() & self._network.config.cameras)):
            return
        done = self._network.exchange(Trace(cameras, ids))
        self._stores.count(BrowseEvent(0, done.bytes_up, done.bytes_down))
        self._down = {name: f"camera {name} did not answer" for name in done.missing}
        replies = {camera: found for reply in done.replies for camera, found in reply.items()}
        for stop in stops:
            for name, shown in stop.sightings.items():
                if traced := replies.get(stop.camera, {}).get(name):
                    provenance, embedding = traced
                    # The camera's offset may have been changed since the crop was given its time.
                    applied_s = (shown - provenance.camera_time).total_seconds()
                    provenance.correction_s = round(applied_s, 3) + 0.0
                    self._found.provenance[stop.camera, name] = provenance
                    self._corrections[stop.visit] = self._corrections[stop.visit] or provenance
                    self._found.embeddings.setdefault(stop.visit, embedding.astype("<f4").tobytes())

    def _copy_visit(self, stop: Stop) -> str | None:
        """Copy the video that shows a visit's crops, and then the rest. Return why not, if so."""
        if stop.camera in self._down:
            return self._down[stop.camera]
        reason, parts = None, list[Part]()
        wanted: list[tuple[str, datetime | None]] = [(name, None) for name in stop.sightings]
        for name, start in wanted:  # It grows by the parts around each that is read.
            if any(part.start <= (start or stop.sightings[name]) < part.end for part in parts):
                continue
            try:
                parts.append(self._copy(stop, name, start))
                wanted += [(name, at) for at in parts[-1].around if (name, at) not in wanted]
                reason = _UNFINISHED if parts[-1].unfinished else reason
            except CrosscamError as error:
                reason = str(error)
                if isinstance(error, UnavailableError):
                    self._down[stop.camera] = reason
                    break
        return reason

    def _copy(self, stop: Stop, sighting_id: str, start: datetime | None) -> Part:
        """Copy one part of a clip, unless the case has it."""
        own = [clip for clip in self._kept if clip.visit == stop.visit]
        if len(own) >= MOST_PARTS:
            raise TooLargeError(f"a case keeps at most {MOST_PARTS} clips of one visit")
        if sum(clip.size_bytes for clip in self._kept) >= MOST_CLIP_BYTES:
            raise TooLargeError(f"a case keeps at most {MOST_CLIP_BYTES // MB:,} MB of clips")
        clip = self._clips.read(stop.camera, sighting_id, start)
        end = clip.start + timedelta(seconds=clip.duration_s)
        part = Part(
            clip.start, end, [at for at in (clip.earlier, clip.later) if at], _is_unfinished(clip)
        )
        _correct(clip, self._corrections[stop.visit])
        ends = clip.start, clip.start + timedelta(seconds=clip.duration_s - 0.001)
        if all(any(each.shows(at) for each in own) for at in ends):
            return part
        free = shutil.disk_usage(self._network.folder.cloud_dir).free - 2 * len(clip.video)
        if free < self._network.config.limits.min_free_disk_mb * MB:
            raise StorageFullError("the head's disk is too full to copy it")
        kept = self._stores.case_clips.write(self._case.case_id, stop.visit, clip)
        if not clip.gaps:  # Else an erasure may have taken what the earlier copy shows.
            self._found.replaced |= {each.sha256 for each in own if each.start == clip.start}
        self._kept.append(kept)
        self._found.clips.append(kept)
        return part


def _is_unfinished(clip: Clip) -> bool:
    age_s = time.time() - clip.start.timestamp() - clip.clock_offset_s - clip.duration_s
    last_s = max((frame.at_s for frame in clip.frames if frame.subject), default=-MARGIN_S)
    return not clip.later and abs(age_s) < _LIVE_S and clip.duration_s - last_s < MARGIN_S / 2


def _correct(clip: Clip, like: Provenance | None) -> None:
    """Give a clip the correction that its visit's crops have."""
    if like and abs(shift_s := clip.clock_offset_s + like.correction_s) > 0.001:
        clip.start += timedelta(seconds=shift_s)
        clip.clock_offset_s = -like.correction_s
