"""A camera keeps one copy of each recording, and lets an admin replace it."""

import math
import threading
from datetime import datetime

import numpy as np

from crosscam.errors import ConflictError
from crosscam.gallery import erased_places
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.recordings import SAME_START_S, Entry
from crosscam.images import decode_image, resize
from crosscam.records.recordings import (
    MOST_SPOTS,
    THUMBNAIL_SIZE,
    Ending,
    Enrolment,
    NewRecording,
    Recording,
    Spot,
)
from crosscam.times import zone_of

#: How many crops must look the same for a file to be a recording that 0.1.0 stored.
_SPOTS_EACH = 2
#: The mean difference in brightness, of 255, that compressing a crop can make to its thumbnail.
_SAME_LOOK = 5


class CameraRecordings:
    """Thread-safe. Saying the same again changes nothing."""

    def __init__(self, gallery: DurableGallery, zone: str) -> None:
        self._gallery, self._zone = gallery, zone
        self._table = gallery.store.recordings
        self._lock = threading.Lock()

    def enrol(self, new: NewRecording) -> Enrolment:
        """Note a recording, or raise `ConflictError` if it is known with another start."""
        stamp = self._gallery.clock.now()  # Not within a transaction, for which the clock may wait.
        with self._lock, self._table.transaction():
            if not self._table.copies(new.sha256) and (spots := self._register(new, stamp)):
                return Enrolment(spots=spots)
            copies = self._table.copies(new.sha256)
            first, latest = copies[0].recording, copies[-1].recording
            if len(copies) == 1 and self._is_unused(first):
                values = new.model_dump(include={"name", "start_s", "origin"})
                self._table.update(copies[0].number, **values)
                return Enrolment(recording=first.model_copy(update=values))
            if not new.replace:
                if not _same_start(first, new):
                    raise ConflictError(self._conflict(first))
                return self._enrolment(first)
            if len(copies) > 1 and _same_start(latest, new):
                return Enrolment(recording=latest, replaces_start_s=first.start_s)
            renew = new.again or first.origin is None
            if len(copies) == 1 and _same_start(first, new) and not renew:
                return self._enrolment(first)
            self._insert(new, latest.generation + 1, copies, stamp)
            replacement = self._table.copies(new.sha256)[-1].recording
            return Enrolment(recording=replacement, replaces_start_s=first.start_s)

    def finish(self, ending: Ending) -> list[str]:
        """Note that a recording is stored whole, and return the ids that this deleted."""
        with self._lock:
            copies = self._table.copies(ending.sha256)
            older = [each for each in copies if each.recording.generation < ending.generation]
            rest = copies[len(older) :]
            if not rest or rest[0].recording.generation != ending.generation:
                raise ConflictError(
                    "the recording was replaced or expired meanwhile: ingest it again"
                )
            if older and not ending.replace:
                raise ConflictError("only an admin's replacement deletes the earlier copy")
            number, recording = rest[0]
            deleted = self._delete_replaced(older, rest[0]) if older else []
            reached_s = max(ending.reached_s, recording.reached_s or 0)
            self._table.update(number, finished=True, reached_s=reached_s)
            return deleted

    def latest(self, before_s: float, limit: int) -> list[Recording]:
        """Return the recordings that began before a time of the camera's clock, newest first."""
        found = self._table.where("start_s < ? ORDER BY start_s DESC LIMIT ?", before_s, limit)
        return [entry.recording for entry in found]

    def _is_unused(self, recording: Recording) -> bool:
        """Whether nothing of it was stored, so that a first try that failed holds no start."""
        return recording.reached_s is None and not self._table.sightings(recording)

    def _enrolment(self, recording: Recording) -> Enrolment:
        count = len(self._table.sightings(recording)) if recording.finished else 0
        return Enrolment(recording=recording, sightings=count)

    def _insert(self, new: NewRecording, generation: int, kin: list[Entry], stamp: float) -> int:
        number = self._table.insert(new, generation, stamp)
        with self._table.transaction() as db:
            for entry in kin:
                erased_places.copy(db, entry.number, number)
        return number

    def _delete_replaced(self, older: list[Entry], new: Entry) -> list[str]:
        keys = [key for _, recording in older for key in self._table.sightings(recording)]
        # Whatever was erased from the old copy while the new one was being stored.
        if places := self._table.sightings(new.recording):
            covered = self._table.erased_among(new, [*places.values()])
            keys += np.array(list(places))[covered].tolist()
        deleted = self._gallery.delete(np.array(keys, np.int64))
        with self._table.transaction():
            for _, old in older:
                for number, each in self._table.named(old.name, old.start_s):
                    if each.generation == old.generation:
                        self._table.remove(number)
        return deleted

    def _register(self, new: NewRecording, stamp: float) -> tuple[Spot, ...]:
        """Make the first row for some content, or return the spots that must be seen first."""
        kin = self._table.named(new.name, new.start_s)
        unhashed = [entry for entry in kin if entry.recording.sha256 is None]
        emptied = []
        if not kin:
            earlier = self._table.where(
                "name = ? AND sha256 IS NULL ORDER BY abs(start_s - ?) LIMIT ?",
                *(new.name, new.start_s, MOST_SPOTS // _SPOTS_EACH),
            )
            crops = {entry: self._first_crops(entry.recording) for entry in earlier}
            if new.spots is None and any(crops.values()):
                return tuple({spot: None for each in crops.values() for spot in each})
            unhashed = [entry for entry in earlier if _look_alike(crops[entry], new.spots or ())]
            emptied = [entry for entry in earlier if not crops[entry]]
        if unhashed:
            self._place_old_erasures(unhashed[0], new.length_s)
            self._table.update(unhashed[0].number, sha256=new.sha256, stamp=stamp)
            return ()
        generation = max((entry.recording.generation for entry in kin), default=0)
        number = self._insert(new, generation, kin, stamp)
        with self._table.transaction() as db:
            for entry in emptied:  # Nothing is left to tell whether it was this one.
                erased_places.copy(db, entry.number, number, stretches=False)
        return ()

    def _first_crops(self, recording: Recording) -> dict[Spot, bytes]:
        keys = np.array([*self._table.sightings(recording)][:_SPOTS_EACH], np.int64)
        return {
            Spot.model_validate({"offset_s": crop.offset_s, "box": crop.box}): crop.image
            for crop in self._gallery.store.crops(self._gallery.camera, keys)
            if crop.image and crop.box
        }

    def _place_old_erasures(self, entry: Entry, length_s: float | None) -> None:
        """Place in a recording of 0.1.0 what that release erased.

        It kept only the keys of single sightings, so any may have been where no track is left.
        """
        number, recording = entry
        start_s, margin_s = recording.start_s, erased_places.MARGIN_S
        end_s = start_s + (length_s or math.inf)
        spans: dict[str | None, list[float]] = {}
        for place in self._table.sightings(recording).values():
            spans.setdefault(place.track, [place.offset_s] * 2)[1] = place.offset_s
        with self._table.transaction() as db:
            periods = "SELECT start, end FROM erased_times WHERE end >= ? AND start <= ?"
            for first, last in db.execute(periods, (start_s, end_s)).fetchall():
                erased_places.add_stretch(db, number, first - start_s, last - start_s)
            if "erased in format 1" in self._gallery.store.notes:
                free_from = -margin_s
                for first, last in [*spans.values(), (math.inf, math.inf)]:
                    if first - margin_s / 3 > free_from:
                        erased_places.add_stretch(db, number, free_from, first - margin_s / 3)
                    free_from = max(free_from, last + margin_s / 3)

    def _conflict(self, known: Recording) -> str:
        start = datetime.fromtimestamp(known.start_s, zone_of(self._zone)).isoformat(" ")
        return (
            f"this recording is stored already, as {known.name!r} with the start {start}: "
            "an admin can replace that with `crosscam ingest --replace`"
        )


def _same_start(known: Recording, new: NewRecording) -> bool:
    return abs(known.start_s - new.start_s) < SAME_START_S


def _look_alike(crops: dict[Spot, bytes], shown: tuple[Spot, ...]) -> bool:
    thumbnails = {(spot.offset_s, spot.box): spot.thumbnail for spot in shown}
    for spot, image in crops.items():
        if not (thumbnail := thumbnails.get((spot.offset_s, spot.box))):
            return False
        stored = resize(decode_image(image), *THUMBNAIL_SIZE).ravel().astype(int)
        if np.abs(stored - list(bytes.fromhex(thumbnail))).mean() > _SAME_LOOK:
            return False
    return bool(crops)
