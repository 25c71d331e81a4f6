"""What the cloud asks of cameras besides the round loop's questions.

To add an operation, add a class here, and send it with `Network.one` or `Network.each`.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.camera.messages import CameraStatus, Erased, Erasure, Sighting
from crosscam.gallery.census import Activity, Census, Stretch, activity, census
from crosscam.notes import LAST_ERASURE
from crosscam.records.added import Added
from crosscam.records.recordings import Ending, Enrolment, NewRecording, Recording
from crosscam.search.protocol import Lane, Request
from crosscam.sightings import Crop

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera

Value = TypeVar("Value")


class Operation(Request[dict[str, Value]]):
    """Work that each camera does by itself. The reply has a value for each that succeeded."""

    @abstractmethod
    def on(self, camera: "Camera") -> Value: ...


class LongOperation(Operation[Value]):
    """Work that takes as long as its input is large."""

    lane = Lane.OTHER
    timeout_s = 300.0


class PrepareModel(Request[None]):
    """Regroup the galleries for the site model that is coming, while rounds use the present one."""

    lane = Lane.OTHER
    timeout_s = LongOperation.timeout_s


class LoadModel(Request[None]):
    """Take up the site model that is in use now, and not in the next round."""

    lane = Lane.OTHER


class Ping(Operation[None]):
    def on(self, camera: "Camera") -> None:
        return None


class ReadStatus(Operation[CameraStatus]):
    def on(self, camera: "Camera") -> CameraStatus:
        return camera.status()


class ReadGaps(Operation[list[tuple[float, float]]]):
    def on(self, camera: "Camera") -> list[tuple[float, float]]:
        return camera.gaps()


@dataclass(frozen=True)
class Add(LongOperation[Added]):
    table: pa.Table
    lane = Lane.INGEST

    def on(self, camera: "Camera") -> Added:
        return camera.add(self.table)


@dataclass(frozen=True)
class Embed(LongOperation[NDArray[np.float32]]):
    image: bytes
    timeout_s = 60.0  # The backbone may first have to be loaded.

    def on(self, camera: "Camera") -> NDArray[np.float32]:
        return camera.embed(self.image)


@dataclass(frozen=True)
class Fetch(Operation[list[Sighting]]):
    ids: list[str]

    def on(self, camera: "Camera") -> list[Sighting]:
        return camera.fetch(self.ids)


@dataclass(frozen=True)
class Recent(Operation[list[Crop]]):
    before: float
    limit: int
    before_id: str | None = None

    def on(self, camera: "Camera") -> list[Crop]:
        return camera.gallery.recent(self.before, self.limit, self.before_id)


@dataclass(frozen=True)
class Enrol(LongOperation[Enrolment]):
    new: NewRecording

    def on(self, camera: "Camera") -> Enrolment:
        return camera.recordings.enrol(self.new)


@dataclass(frozen=True)
class FinishRecording(LongOperation[list[str]]):
    ending: Ending

    def on(self, camera: "Camera") -> list[str]:
        return camera.recordings.finish(self.ending)


@dataclass(frozen=True)
class ListRecordings(LongOperation[list[Recording]]):
    before_s: float
    limit: int

    def on(self, camera: "Camera") -> list[Recording]:
        return camera.recordings.latest(self.before_s, self.limit)


class LastErasure(LongOperation[str | None]):
    def on(self, camera: "Camera") -> str | None:
        return camera.gallery.store.notes.get(LAST_ERASURE)


@dataclass(frozen=True)
class Erase(LongOperation[Erased]):
    erasure: Erasure
    dry_run: bool

    def on(self, camera: "Camera") -> Erased:
        return camera.erase(self.erasure, self.dry_run)


class TrustClock(Operation[None]):
    lane = Lane.OTHER

    def on(self, camera: "Camera") -> None:
        camera.trust_clock()


@dataclass(frozen=True)
class TakeCensus(Operation[Census]):
    since_s: float

    def on(self, camera: "Camera") -> Census:
        return census(camera.gallery.index, self.since_s)


class ReadActivity(LongOperation[Activity]):
    def on(self, camera: "Camera") -> Activity:
        return activity(camera.gallery.index)


@dataclass(frozen=True)
class Sample(LongOperation[list[pa.Table]]):
    wanted: Mapping[str, Sequence[Stretch]]

    def on(self, camera: "Camera") -> list[pa.Table]:
        return [camera.gallery.sample(*part) for part in self.wanted.get(camera.name, ())]
