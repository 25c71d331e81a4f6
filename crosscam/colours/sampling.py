"""Looking at some of a gallery's crops, at its camera. None of them leaves it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.colours import naming
from crosscam.colours.colour_map import LESSONS, Lesson
from crosscam.colours.description import Lack, Subject
from crosscam.errors import CrosscamError
from crosscam.gallery.index import GalleryIndex
from crosscam.images import Pixels, decode_image
from crosscam.sightings import Crop, Ref

#: A full survey looks at this many crops: one for each hour of the day, and some more.
SURVEYED = 32
_SECOND_LOOKS = 3
#: Crops are read so many at a time, since a round's uploads wait for each read.
_BATCH = 128

Fetch = Callable[[NDArray[np.int64]], list[Crop]]


class Sight(NamedTuple):
    """How many sightings a camera held, and which kinds of crop were among those looked at."""

    sightings: int = 0
    coloured: bool = False
    colourless: bool = False

    @property
    def has_crops(self) -> bool:
        return self.coloured or self.colourless

    @property
    def lack(self) -> Lack | None:
        if self.colourless:
            return "no colour at times" if self.coloured else "no colour"
        return "no crops" if self.sightings and not self.coloured else None


def survey(index: GalleryIndex, fetch: Fetch, most: int = SURVEYED) -> Sight:
    """Look at up to `most` crops: the latest, and others from all hours, so as to meet a night."""
    with index.reading() as gallery:
        if not (count := len(gallery.keys)):
            return Sight()
        latest = np.full(24, -1)
        np.maximum.at(latest, (gallery.times / 3600).astype(np.int64) % 24, np.arange(count))
        hourly = latest[latest >= 0]
        rows = np.r_[
            count - 1 - gallery.arrivals[::-1].argmax(),
            hourly[_spread(len(hourly), most - 1)],
            _spread(count, most - 1 - len(hourly)),
        ]
        rows = np.unique(rows)
        keys, beside = gallery.keys[rows], gallery.keys.take(rows[:, None] + [-1, 1], mode="wrap")
    places, small = _thumbnails(fetch, keys)
    colourless = naming.colourless(small)
    if colourless.all() or not colourless.any():
        return Sight(count, not colourless.all(), bool(colourless.any()))
    # A false detection of bare pavement has no colour either, but the crops beside it have.
    _, neighbours = _thumbnails(fetch, beside[places][colourless][:_SECOND_LOOKS].ravel())
    return Sight(count, True, bool(naming.colourless(neighbours).any()))


def quotas(sights: Mapping[str, Sight]) -> dict[str, int]:
    """Split a sample between the cameras that have crops. Most of it goes to those with colour."""
    blind = {name: each.sightings for name, each in sights.items() if each.lack == "no colour"}
    wanted = _evenly(LESSONS // 8, blind)
    seeing = {name: each.sightings for name, each in sights.items() if each.coloured}
    return wanted | _evenly(LESSONS - sum(wanted.values()), seeing)


def lesson(index: GalleryIndex, fetch: Fetch, subject: Subject, most: int) -> Lesson:
    """Name the colours of up to `most` crops, from all of the gallery's times."""
    with index.reading() as gallery:
        rows = _spread(len(gallery.keys), most)
        keys, vectors = gallery.keys[rows], gallery.vectors(rows)
    places, small = _thumbnails(fetch, keys)
    shares = naming.shares(small, subject)
    shares[naming.colourless(small)] = np.nan
    return Lesson(vectors[places], shares.astype(np.float16))


def _evenly(total: int, sizes: Mapping[str, int]) -> dict[str, int]:
    wanted = {}
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        wanted[name] = min(sizes[name], total // (len(sizes) - done))
        total -= wanted[name]
    return {name: count for name, count in wanted.items() if count}


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """Return up to `most` evenly spaced places among `count`."""
    most = max(min(most, count), 0)
    return (2 * np.arange(most) + 1) * count // max(2 * most, 1)


def _thumbnails(fetch: Fetch, keys: NDArray[np.int64]) -> tuple[list[int], Pixels]:
    """Return the places of those keys that have a readable crop, and the crops at a small size."""
    place_of = {key: place for place, key in enumerate(keys.tolist())}
    found: dict[int, Pixels] = {}
    for start in range(0, len(keys), _BATCH):
        for crop in fetch(keys[start : start + _BATCH]):
            # A crop that came with its embedding was stored without being decoded.
            with suppress(CrosscamError):
                if crop.image:
                    place = place_of[Ref.of(crop.camera, crop.id).key]
                    found[place] = naming.thumbnail(decode_image(crop.image))
    places = sorted(found)
    small = np.array([found[place] for place in places], np.uint8)
    return places, small.reshape(-1, naming.HEIGHT, naming.WIDTH, 3)
