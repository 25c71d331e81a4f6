"""How a sighting is named, and the form in which it leaves its camera."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


def sighting_keys(ids: Iterable[str]) -> NDArray[np.int64]:
    """Return the 64-bit key that stands for each id in memory and in bids."""
    digests = b"".join([hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids])
    return np.frombuffer(digests, dtype="<i8")


class Ref(NamedTuple):
    """A stored sighting: its camera, and the key of its id."""

    camera: str
    key: int

    @classmethod
    def of(cls, camera: str, sighting_id: str) -> "Ref":
        return cls(camera, int(sighting_keys([sighting_id])[0]))


def keys_by_camera(refs: Iterable[Ref]) -> dict[str, list[int]]:
    keys: dict[str, list[int]] = {}
    for ref in refs:
        keys.setdefault(ref.camera, []).append(ref.key)
    return keys


@dataclass(frozen=True)
class Crop:
    """A sighting as it is uploaded. It carries no embedding."""

    camera: str
    id: str
    time: float
    image: bytes | None = None
    track: str | None = None
    source: str | None = None
    offset_s: float | None = None
    box: tuple[float, ...] | None = None
    #: When the camera stored it, which is what retention counts from.
    arrival: float | None = None
