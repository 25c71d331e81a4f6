"""Everything that the cloud asks of cameras. Every method blocks, and is safe on any thread."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.access.roles import User
from crosscam.camera import requests
from crosscam.camera.messages import Answer, CameraStatus, Erased, Erasure, Failures, Sighting
from crosscam.camera.removed import erase_unused, last_erasure_of_unused
from crosscam.camera.requests import Operation, Value
from crosscam.cloud import sampling
from crosscam.cloud.hosts import Hosts
from crosscam.config import CameraConfig, SiteConfig
from crosscam.errors import DamagedError, InputError, NotFoundError, UnavailableError
from crosscam.gallery.census import Census
from crosscam.records.added import Added
from crosscam.search.protocol import Exchange, Reply, Request
from crosscam.sightings import Crop
from crosscam.site_model import ClockFault


class Network:
    """A site's cameras. It is the round loop's `Cameras`.

    A call for one camera raises `NotFoundError` if the site has no such camera, and
    `UnavailableError` if it does not answer. A call for many leaves out those that do not.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self.folder = hosts.roster.folder

    @property
    def config(self) -> SiteConfig:
        """The present settings: cameras come and go while the site runs."""
        return self.hosts.roster.config

    def names(self) -> tuple[str, ...]:
        return self.hosts.roster.names

    def among(self, cameras: Iterable[str] | None) -> tuple[str, ...]:
        """Return those of these cameras that the site has. Only None stands for all."""
        return self.names() if cameras is None else tuple(self.config.cameras.keys() & cameras)

    def require(self, user: User, *cameras: str) -> None:
        """Refuse a camera that the site lacks and one that the user may not see, both alike."""
        known = self.config.cameras
        for camera in cameras:
            if camera not in known or not user.sees(camera):
                raise NotFoundError(f"the site has no camera {camera!r}")

    def removed(self, camera: str) -> CameraConfig | None:
        """Return the last settings of a camera that has left the site, but may have a gallery."""
        known = self.config.cameras
        return None if camera in known else self.folder.removed(known).get(camera)

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        answers = self._send(request)
        failures = _failures(answers)
        for error in failures.values():
            if isinstance(error, InputError | NotFoundError):
                raise error
        return Exchange(
            [answer.reply for answer in answers if answer.reply is not None],
            frozenset(failures),
            sum(answer.bytes_down for answer in answers),
            sum(answer.bytes_up for answer in answers),
        )

    def each(self, operation: Operation[Value]) -> dict[str, Value]:
        """Return the value of each of the operation's cameras that gave one."""
        return _values(self._send(operation))

    def one(self, operation: Operation[Value]) -> Value:
        """Return the value of an operation for one camera, or raise its error."""
        (camera,) = operation.cameras
        if camera not in self.config.cameras:
            raise NotFoundError(f"the site has no camera {camera}")
        answers = self._send(operation)
        if isinstance(error := _failures(answers).get(camera), UnavailableError):
            raise UnavailableError(f"camera {camera} is down: {error}")
        if error:
            raise error
        return _values(answers)[camera]

    def one_if_up(self, operation: Operation[Value]) -> Value:
        """The same for long work, for which a camera that is down is not waited for."""
        self.one(requests.Ping(operation.cameras))
        return self.one(operation)

    def add(self, camera: str, table: pa.Table) -> Added:
        """Check, embed and store rows, which may be loosely typed. Bad ones are refused singly."""
        return self.one(requests.Add((camera,), table))

    def embed(self, image: bytes, camera: str | None = None) -> NDArray[np.float32]:
        """Embed a photo at `camera`, or else at the first that answers."""
        for name in sorted(self.names(), key=lambda name: name != camera):
            try:
                return self.one_if_up(requests.Embed((name,), image))
            except UnavailableError:
                continue
        raise UnavailableError("no camera is up to embed the photo")

    def get(self, camera: str, sighting_id: str) -> Sighting:
        for sighting in self.one(requests.Fetch((camera,), [sighting_id])):
            return sighting
        raise NotFoundError(f"camera {camera} has no sighting {sighting_id}")

    def recent(
        self,
        camera: str,
        before: float | None = None,
        limit: int = 24,
        before_id: str | None = None,
    ) -> list[Crop]:
        """Return the latest sightings before a time, or before that time's sighting `before_id`."""
        until = math.inf if before is None else before
        return self.one(requests.Recent((camera,), until, limit, before_id))

    def last_erasure(self, camera: str) -> str | None:
        """Return the mark of the last erasure that a camera's gallery has carried out."""
        if last := self.removed(camera):
            work = partial(last_erasure_of_unused, self.folder.gallery_file(camera))
            return self.hosts.on_node(last.node, work)
        return self.one_if_up(requests.LastErasure((camera,)))

    def erase(self, camera: str, erasure: Erasure, dry_run: bool = False) -> Erased:
        """Erase sightings for good."""
        if last := self.removed(camera):
            gallery = self.folder.gallery_file(camera)
            work = partial(erase_unused, gallery, last.clock_offset_s, erasure, dry_run)
            return self.hosts.on_node(last.node, work)
        return self.one_if_up(requests.Erase((camera,), erasure, dry_run))

    def status(self, only: str | None = None) -> list[CameraStatus]:
        """Return every camera's status, in the site file's order, or that of one."""
        roster = self.hosts.roster
        names = tuple(name for name in roster.names if only in (None, name))
        answers = self._send(requests.ReadStatus(names))
        found = _values(answers)
        for name, error in _failures(answers).items():
            node, damaged = roster.config.cameras[name].node, isinstance(error, DamagedError)
            problem = str(error) if name in roster.host_of else f"node {node} is not in the cluster"
            found[name] = CameraStatus(name, up=False, problem=problem, node=node, damaged=damaged)
        return [found[name] for name in names]

    def census(self, since_s: float) -> dict[str, Census]:
        """Count each gallery's sightings, and those that arrived in the last `since_s`."""
        return self.each(requests.TakeCensus(self.names(), since_s))

    def sample(
        self, limit: int, clocks: Sequence[ClockFault] = (), seed: int = 0
    ) -> tuple[pa.Table | None, list[str]]:
        """Return at most `limit` sightings to fit on, without crops, and the missing cameras.

        The table is None if there are no sightings.
        """
        counts = self.each(requests.ReadActivity(tuple(self.census(0))))
        wanted = sampling.plan(counts, limit, clocks, seed)
        tables = self.each(requests.Sample(tuple(counts), wanted))
        filled = [table for name in self.names() for table in tables.get(name, ()) if len(table)]
        missing = [name for name in self.names() if name not in tables]
        return pa.concat_tables(filled) if filled else None, missing

    def prepare_model(self) -> None:
        """Wait until every host that answers is ready for the coming model."""
        self._send(requests.PrepareModel(tuple(self.each(requests.Ping(self.names())))))

    def load_model(self) -> None:
        """Have every host take up the model in use. One that is away does when next asked."""
        self._send(requests.LoadModel(self.names()))

    def _send(self, request: Request[Reply]) -> list[Answer[Reply]]:
        roster = self.hosts.roster
        groups: dict[str, list[str]] = defaultdict(list)
        for camera in request.cameras:
            groups[roster.host_of.get(camera, "")].append(camera)
        parts = {host: request.only(cameras) for host, cameras in groups.items()}
        away = parts.pop("", None)
        answers = self.hosts.ask(parts, request.timeout_s or roster.config.search.deadline_s)
        if away:
            answers.append(Answer.failed(away, UnavailableError("its node is not in the cluster")))
        return answers


def _values(answers: Sequence[Answer[dict[str, Value]]]) -> dict[str, Value]:
    return {name: value for answer in answers for name, value in (answer.reply or {}).items()}


def _failures(answers: Sequence[Answer[Reply]]) -> Failures:
    return {name: error for answer in answers for name, error in answer.failures.items()}
