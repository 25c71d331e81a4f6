"""Find the sightings that a camera took inside its masks, before it had them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from crosscam.camera.requests import LongOperation
from crosscam.errors import InputError, TooLargeError
from crosscam.masks import Masks, masked_share
from crosscam.recording.spool import Spool
from crosscam.records.schema import frame_size, seconds

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera

MOST_SELECTED = 100_000


class Selected(NamedTuple):
    """The sightings whose boxes reach into a mask, and how many have no box to tell by."""

    ids: tuple[str, ...]
    without_box: int


@dataclass(frozen=True)
class SelectMasked(LongOperation[Selected]):
    """`size` is the frame's for sightings that do not state it, as in `1920x1080`."""

    masks: Masks
    size: str | None = None
    start: float = -math.inf
    end: float = math.inf

    def on(self, camera: "Camera") -> Selected:
        offset_s = camera.settings.clock_offset_s
        period = self.start + offset_s, self.end + offset_s
        ids, without_box = set(), 0
        # A batch moves from the spool to the gallery, so in this order none is missed.
        for rows in (_spooled(camera.spool, *period), camera.gallery.store.boxes(*period)):
            for name, box, size in rows:
                if box is None:
                    without_box += 1
                elif self._reaches_in(box, size or self.size):
                    ids.add(name)
                if len(ids) > MOST_SELECTED:
                    raise TooLargeError(
                        f"over {MOST_SELECTED:,} sightings are inside the masks: erase them a "
                        "period at a time, with a start and an end"
                    )
        return Selected(tuple(sorted(ids)), without_box)

    def _reaches_in(self, box: Sequence[float], size: str | None) -> bool:
        if size is None:
            raise InputError(
                "some of these sightings do not state the size of their frame: give the frame "
                "size that the camera had then, such as 1920x1080"
            )
        width, height = frame_size(size)
        if box[0] >= width or box[1] >= height:
            raise InputError(
                f"a sighting's box lies outside a frame of {size}: give the size that the camera "
                "had, and a start and an end if that has changed"
            )
        return masked_share(box, self.masks, (width, height)) > 0


def _spooled(
    spool: Spool, start: float, end: float
) -> Iterator[tuple[str, Sequence[float] | None, str | None]]:
    for batch in spool.batches():
        with suppress(FileNotFoundError, InputError):
            table = batch.read()
            times = seconds(table)
            for row in table.filter((times >= start) & (times <= end)).to_pylist():
                yield row["id"], row.get("box"), row.get("frame_size")
