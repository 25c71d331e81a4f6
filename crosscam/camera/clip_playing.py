"""Join a visit's segments into one MP4, in memory and without encoding them again."""

import io
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from crosscam.client.clip_models import Clip, ClipFrame
from crosscam.clips.segments import FRAMES_PER_S, MARGIN_S, Segment, TrackBox
from crosscam.clips.store import Entry
from crosscam.errors import NotFoundError
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.filmed import visits_of
from crosscam.ingest.frames import require
from crosscam.records.tracks import whole_track
from crosscam.sightings import sighting_keys

#: A visit is played in parts of about this length, and of at most this many segments and bytes.
PART_S = 60.0
_MOST_SEGMENTS = 64
MOST_PART_BYTES = 32 * 2**20
#: Segments that follow each other can be this far apart, as a stream's clock is set again.
_SEAM_MS = 300
_ROUNDING_S = 1e-3


class _Shot(NamedTuple):
    """A frame that is played from `at_ms` until at least `until_ms`."""

    at_ms: int
    until_ms: int
    packet: bytes
    is_key: bool
    frame: ClipFrame


def play(gallery: DurableGallery, sighting_id: str, start: float | None) -> Clip:
    """Return the part of a sighting's visit that begins at `start`, or else that shows it."""
    keys, offset_s = sighting_keys([sighting_id]), gallery.clock_offset_s
    crop = next(iter(gallery.fetch(keys)), None)
    if crop is None:
        raise NotFoundError(f"camera {gallery.camera} has no sighting {sighting_id}")
    own = [whole_track(crop.track)] if crop.track else []
    tracks = [*own, *sorted(visits_of(gallery, keys).tracks.difference(own))]
    parts = _parts(gallery.store.clips.entries(tracks))
    wanted_s = (crop.time if start is None else start) + offset_s + _ROUNDING_S
    place = max(sum(part[0].start_s <= wanted_s for part in parts) - 1, 0)
    numbers = [entry.number for entry in parts[place]] if parts else []
    segments = [segment for _, segment in gallery.store.clips.read(numbers)]
    if not segments:
        raise NotFoundError(
            f"camera {gallery.camera} has no video of this visit: none was recorded, or it has "
            "expired, made room or been erased"
        )
    first = segments[0].contents
    shots = _shots(segments, tracks, max(entry.needed.end_s for entry in parts[place]))
    duration_s, seen_at_s = shots[-1].until_ms / 1000, crop.time + offset_s - first.start_s

    def start_of(part: int) -> datetime | None:
        within = 0 <= part < len(parts)
        return datetime.fromtimestamp(parts[part][0].start_s - offset_s, UTC) if within else None

    return Clip(
        camera=gallery.camera,
        id=sighting_id,
        start=datetime.fromtimestamp(first.start_s - offset_s, UTC),
        clock_offset_s=offset_s,
        duration_s=duration_s,
        width=first.width,
        height=first.height,
        video=_mp4(shots, first.width, first.height),
        frames=[shot.frame for shot in shots],
        seen_at_s=abs(round(seen_at_s, 3)) if -_ROUNDING_S <= seen_at_s < duration_s else None,
        gaps=[
            (shot.until_ms / 1000, later.at_ms / 1000)
            for shot, later in pairwise(shots)
            if later.at_ms - shot.until_ms > _SEAM_MS
        ],
        earlier=start_of(place - 1),
        later=start_of(place + 1),
    )


def _parts(entries: Sequence[Entry]) -> list[list[Entry]]:
    """A part also ends where the picture changes size, and at a long gap."""
    parts: list[list[Entry]] = []
    for entry in entries:
        part = parts[-1] if parts else []
        if (
            0 < len(part) < _MOST_SEGMENTS
            and entry.start_s - part[0].start_s < PART_S
            and entry.start_s - part[-1].needed.end_s < 10 * MARGIN_S
            and entry.size == part[0].size
            and entry.bytes + sum(each.bytes for each in part) <= MOST_PART_BYTES
        ):
            part.append(entry)
        else:
            parts.append([entry])
    return parts


def _shots(segments: Sequence[Segment], tracks: Sequence[str], end_s: float) -> list[_Shot]:
    """Where segments overlap, as those of two runs over one recording do, the later takes over."""
    shots: list[_Shot] = []
    origin_s = segments[0].contents.start_s
    for segment in segments:
        contents = segment.contents
        shift_ms = round(1000 * (contents.start_s - origin_s))
        while shots and shots[-1].at_ms >= shift_ms:
            shots.pop()
        ranks = {n: tracks.index(t.name) for n, t in enumerate(contents.tracks) if t.name in tracks}
        ends = [*(frame.at_ms for frame in contents.frames[1:]), contents.length_ms]
        for frame, end_ms, packet in zip(contents.frames, ends, segment.packets(), strict=True):
            if contents.start_s + frame.at_ms / 1000 <= end_s + _ROUNDING_S:
                at_ms = shift_ms + frame.at_ms
                shown = _frame(at_ms / 1000, frame.boxes, ranks)
                shots.append(_Shot(at_ms, shift_ms + end_ms, packet, not frame.at_ms, shown))
    return shots


def _frame(at_s: float, boxes: Collection[TrackBox], ranks: dict[int, int]) -> ClipFrame:
    """If two of a visit's tracks are in view at once, the sighting's own is the subject."""
    own = min((b for b in boxes if b[0] in ranks), key=lambda box: ranks[box[0]], default=None)
    others = [box[1:] for box in boxes if box is not own]
    return ClipFrame.model_validate({"at_s": at_s, "subject": own and own[1:], "others": others})


def _mp4(shots: Sequence[_Shot], width: int, height: int) -> bytes:
    av, file = require("av"), io.BytesIO()
    ends = [*(shot.at_ms for shot in shots[1:]), shots[-1].until_ms]
    with av.open(file, "w", "mp4") as output:
        stream = output.add_mux_stream("h264", FRAMES_PER_S, width=width, height=height)
        stream.time_base = Fraction(1, 1000)
        for shot, end_ms in zip(shots, ends, strict=True):
            packet = av.Packet(shot.packet)
            packet.stream, packet.time_base = stream, Fraction(1, 1000)
            packet.pts = packet.dts = shot.at_ms
            packet.duration, packet.is_keyframe = end_ms - shot.at_ms, shot.is_key
            output.mux(packet)
    return file.getvalue()
