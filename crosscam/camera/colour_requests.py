"""What the cloud asks of cameras to learn colours. No crop is in a reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from crosscam.camera.requests import LongOperation, Value
from crosscam.colours import sampling
from crosscam.colours.colour_map import Lesson
from crosscam.colours.description import Subject
from crosscam.colours.sampling import Sight

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera


@dataclass(frozen=True)
class _LookAtCrops(LongOperation[Value]):
    #: How many crops each camera is to look at.
    most: Mapping[str, int]
    timeout_s = 20.0

    def only(self, cameras: Sequence[str]) -> Self:
        most = {name: self.most[name] for name in cameras}
        return replace(self, cameras=tuple(cameras), most=most)


class SurveyColours(_LookAtCrops[Sight]):
    def on(self, camera: "Camera") -> Sight:
        return sampling.survey(camera.gallery.index, camera.gallery.fetch, self.most[camera.name])


@dataclass(frozen=True)
class NameColours(_LookAtCrops[Lesson]):
    subject: Subject

    def on(self, camera: "Camera") -> Lesson:
        gallery, most = camera.gallery, self.most[camera.name]
        return sampling.lesson(gallery.index, gallery.fetch, self.subject, most)
