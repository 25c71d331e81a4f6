"""What the site knows of colour: its map from embeddings, and which cameras see none.

A served site keeps this fresh unasked, so that a search seldom waits for it. A search does whatever
cannot wait, such as the first learning on a site that has just been filled.
"""

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from crosscam.camera.colour_requests import NameColours, SurveyColours
from crosscam.camera.requests import Operation, Value
from crosscam.cloud.attempts import attempt
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.colours.colour_map import LESSONS, ColourMap, ColourQuery
from crosscam.colours.description import Description, Lack
from crosscam.colours.sampling import SURVEYED, Sight, quotas
from crosscam.errors import ConflictError, UnavailableError
from crosscam.files import write_whole
from crosscam.monitoring.events import SampleEvent
from crosscam.search.messages import Count
from crosscam.search.protocol import Exchange

_TICK_S = 60.0
#: A camera whose gallery changes is surveyed this often, and the map is learned this often.
_SURVEY_EVERY_S, _LEARN_EVERY_S = 600.0, 86_400.0
#: Either is done at once when the sightings that it rests on have changed by this share.
_MUCH = 0.25
#: A search glances at the newest crops of a few cameras that have changed by this share.
_LITTLE, _GLANCE, _MOST_GLANCES = 0.01, 2, 8
#: The crops that one round of surveys looks at, unless that leaves a camera less than a glance.
_SURVEY_BUDGET = 16 * SURVEYED


class _Knowledge(BaseModel):
    """It holds no sighting, and can be lost. Times are UTC seconds."""

    #: The backbone and the subject that it is for.
    purpose: str
    sights: dict[str, Sight] = {}
    #: When each camera last had a full survey.
    surveyed: dict[str, float] = {}
    map: ColourMap | None = None
    #: When the map was learned, and what the cameras that taught it held then.
    learned: float = 0.0
    teachers: dict[str, Sight] = {}


class Translation(NamedTuple):
    """A description as cameras score it, and the bytes that asking for their sizes moved."""

    colours: ColourQuery
    bytes_down: int
    bytes_up: int


class Colours:
    """Safe from threads. The processes of a site share what they learn through one file."""

    def __init__(self, stores: Stores, network: Network, fingerprint: str) -> None:
        self._stores, self._network, self._fingerprint = stores, network, fingerprint
        self._path = network.folder.run_dir / "colours.json"
        self._lock = threading.Lock()
        self._content, self._known = b"", _Knowledge(purpose="")

    def translate(self, description: Description, cameras: Iterable[str] | None) -> Translation:
        """Make a description ready for a search of some cameras, or of all."""
        description.check_for(self._network.config.sees)
        counted = self._network.exchange(Count(self._network.among(cameras)))
        with self._lock:
            learned = self._update(_by_camera(counted), waited_for=True)
        return Translation(learned.query(description), counted.bytes_down, counted.bytes_up)

    def lacks(self, cameras: Iterable[str] | None) -> dict[str, Lack]:
        """Return those of some cameras, or of all, that see no colour or keep no crops."""
        sights = self._read().sights
        names = sorted(sights.keys() & set(self._network.among(cameras)))
        return {name: lack for name in names if (lack := sights[name].lack)}

    def tick(self) -> None:
        """Do what is due, so that no search has to."""
        sizes = _by_camera(self._network.exchange(Count(self._network.names())))
        with self._lock, suppress(ConflictError):
            self._update(sizes, waited_for=False)

    def keep_fresh(self) -> None:
        """Tick for as long as the process lives. One process of a site does this."""
        while True:
            time.sleep(_TICK_S)
            attempt(self.tick)

    def _update(self, sizes: Mapping[str, int], waited_for: bool) -> ColourMap:
        """Catch up with the cameras that answered, which hold `sizes` sightings."""
        before = known = self._read()
        try:
            if wanted := _surveys_due(known, sizes, waited_for):
                known = self._survey(known, wanted)
            if known.map and not _learning_due(known, sizes, waited_for):
                return known.map
            learned, known = self._learn(known, sizes)
            return learned
        finally:
            if known is not before:
                self._write(known)

    def _survey(self, known: _Knowledge, wanted: Mapping[str, int]) -> _Knowledge:
        sights, surveyed = dict(known.sights), dict(known.surveyed)
        for name, new in self._ask(SurveyColours(tuple(wanted), wanted)).items():
            old = sights.get(name, Sight())
            if wanted[name] == SURVEYED:
                sights[name], surveyed[name] = new, time.time()
            else:  # A few crops do not undo what more have shown.
                kinds = old.coloured or new.coloured, old.colourless or new.colourless
                sights[name] = Sight(new.sightings, *kinds)
                if _change(old.sightings, new.sightings) >= _MUCH:
                    surveyed.pop(name, None)
        return known.model_copy(update={"sights": sights, "surveyed": surveyed})

    def _learn(self, known: _Knowledge, sizes: Mapping[str, int]) -> tuple[ColourMap, _Knowledge]:
        network, subject = self._network, self._network.config.sees
        # Cameras outside of a search teach too, or it would leave a poorer map for all others.
        if others := tuple(name for name in network.names() if name not in sizes):
            sizes = {**sizes, **_by_camera(network.exchange(Count(others)))}
            if wanted := _surveys_due(known, sizes, waited_for=True):
                known = self._survey(known, wanted)
        sights = {name: known.sights.get(name, Sight()) for name in sizes}
        wanted = quotas(sights)
        lessons = self._ask(NameColours(tuple(wanted), wanted, subject))
        silent = wanted.keys() - lessons.keys()
        try:
            learned = ColourMap.learn(subject, list(lessons.values()), sum(sizes.values()))
        except ConflictError:
            if known.map:
                return known.map, known
            if silent or not sizes:
                raise UnavailableError("too few cameras with crops answered; try again") from None
            raise
        teachers = {name: s for name, s in sights.items() if s.has_crops and name not in silent}
        news = {"map": learned, "learned": time.time(), "teachers": teachers}
        return learned, known.model_copy(update=news)

    def _ask(self, operation: Operation[Value]) -> dict[str, Value]:
        done = self._network.exchange(operation)
        if done.bytes_up:
            self._stores.count(SampleEvent(done.bytes_up + done.bytes_down))
        return _by_camera(done)

    def _read(self) -> _Knowledge:
        with suppress(OSError, ValidationError):
            if (content := self._path.read_bytes()) != self._content:
                self._known, self._content = _Knowledge.model_validate_json(content), content
        purpose = f"{self._fingerprint} {self._network.config.sees}"
        return self._known if self._known.purpose == purpose else _Knowledge(purpose=purpose)

    def _write(self, known: _Knowledge) -> None:
        self._known, content = known, known.model_dump_json().encode()
        with suppress(OSError):  # On a full disk, each process learns for itself.
            write_whole(self._path, content, durable=False)
            self._content = content


def _by_camera(done: Exchange[dict[str, Value]]) -> dict[str, Value]:
    return {name: value for reply in done.replies for name, value in reply.items()}


def _change(before: int, now: int) -> float:
    return abs(now - before) / max(before, 1)


def _surveys_due(known: _Knowledge, sizes: Mapping[str, int], waited_for: bool) -> dict[str, int]:
    """Return how many crops each camera is to look at now."""
    now, sights = time.time(), known.sights
    changes = {name: _change(sights.get(name, Sight()).sightings, n) for name, n in sizes.items()}
    much = [name for name, change in changes.items() if change >= _MUCH]
    each = min(max(_SURVEY_BUDGET // max(len(much), 1), _GLANCE), SURVEYED)
    urgent = dict.fromkeys(much, each)
    if waited_for:
        little = [name for name, change in changes.items() if _LITTLE <= change < _MUCH]
        little.sort(key=changes.__getitem__)
        return urgent | dict.fromkeys(little[-_MOST_GLANCES:], _GLANCE)
    ages = {name: abs(now - known.surveyed.get(name, 0)) for name in sizes if sizes[name]}
    due = [n for n in ages if ages[n] > (_SURVEY_EVERY_S if changes[n] else _LEARN_EVERY_S)]
    due.sort(key=ages.__getitem__)
    return urgent | dict.fromkeys(due[-_SURVEY_BUDGET // SURVEYED :], SURVEYED)


def _learning_due(known: _Knowledge, sizes: Mapping[str, int], waited_for: bool) -> bool:
    teachers = known.teachers
    sights = {name: known.sights.get(name, Sight()) for name in sizes}
    taught = sum(sight.sightings for sight in teachers.values())
    moved = sum(
        abs(sizes[name] - teachers.get(name, Sight()).sightings)
        for name in sizes
        if sights[name].has_crops or name in teachers
    )
    night_is_new = any(sight.colourless for sight in sights.values()) and not any(
        sight.colourless for sight in teachers.values()
    )
    if waited_for and sum(quotas(teachers).values()) == LESSONS:
        return moved > 4 * taught  # A full sample still serves.
    old = not waited_for and moved and abs(time.time() - known.learned) > _LEARN_EVERY_S
    return bool(moved >= _MUCH * taught or night_is_new or old)
