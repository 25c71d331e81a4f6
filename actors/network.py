"""Everything that the cloud asks of cameras. Every method blocks, and is safe on any thread."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from actors.hosts import Call, Hosts, Lane, LocalHosts, Outcome
from crosscam.camera.messages import CameraStatus, Erased, Erasure, Sighting
from crosscam.camera.removed import erase_unused, last_erasure_of_unused
from crosscam.cloud import sampling
from crosscam.config import CameraConfig, SiteConfig
from crosscam.errors import CrosscamError, InputError, NotFoundError, UnavailableError
from crosscam.gallery.census import Census
from crosscam.records.added import Added
from crosscam.search.protocol import Exchange, Reply, Request
from crosscam.sightings import Crop
from crosscam.site_folder import SiteFolder
from crosscam.site_model import ClockFault

#: For work that takes as long as its input is large, or that may first have to load a backbone.
_PATIENCE_S = 300.0
_PHOTO_PATIENCE_S = 60.0
_GAPS_FRESH_S = 5.0

Gaps = dict[str, list[tuple[float, float]]]


class Network:
    """A site's cameras. It is the round loop's `Cameras`.

    A call for one camera raises `NotFoundError` if the site has no such camera, and
    `UnavailableError` if it does not answer. A call for many leaves out those that do not.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self._gaps: tuple[float, Gaps] = (-math.inf, {})

    @classmethod
    def connect(cls) -> "Network":
        """Reach the camera actors of the site whose Ray this process has joined."""
        from actors.ray_hosts import RayHosts

        return cls(RayHosts())

    @classmethod
    def local(cls, folder: SiteFolder, config: SiteConfig) -> "Network":
        """Open the site's galleries in this process."""
        return cls(LocalHosts(folder, config))

    @property
    def config(self) -> SiteConfig:
        """The present settings: cameras come and go while the site runs."""
        return self.hosts.roster.config

    def names(self) -> Sequence[str]:
        return self.hosts.roster.names

    def removed(self) -> dict[str, CameraConfig]:
        """Return the cameras that have left the site, and whose galleries may still be on disk."""
        return self.hosts.roster.folder.removed(self.names())

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        groups, missing = self._by_host(request.cameras)
        calls = {host: Call("answer", (request.only(part),)) for host, part in groups.items()}
        outcomes = self.hosts.call(calls, Lane.SEARCH, self.config.search.deadline_s)
        replies = []
        for host, part in groups.items():
            outcome = outcomes[host]
            if isinstance(outcome.error, InputError | NotFoundError):
                raise outcome.error
            reply, closed = (None, part) if outcome.error else outcome.value
            missing += closed
            if reply is not None:
                replies.append(reply)
        return Exchange(
            replies,
            frozenset(missing),
            sum(outcome.bytes_down for outcome in outcomes.values()),
            sum(outcome.bytes_up for outcome in outcomes.values()),
        )

    def add(self, camera: str, table: pa.Table) -> Added:
        """Check, embed and store rows, which may be loosely typed. Bad ones are refused singly."""
        return self._ask(camera, "add", table, lane=Lane.INGEST, timeout_s=_PATIENCE_S)

    def embed(
        self, image: bytes, box: Sequence[float] | None = None, camera: str | None = None
    ) -> NDArray[np.float32]:
        """Embed a photo at `camera`, or else at the first host that answers."""
        roster = self.hosts.roster
        preferred = roster.host_of.get(camera or "")
        for host in sorted(roster.hosts, key=lambda host: host != preferred):
            ping = self.hosts.call({host: Call("ping")}, Lane.SEARCH, self.config.search.deadline_s)
            if ping[host].error:
                continue
            call = {host: Call("embed", (image, box))}
            outcome = self.hosts.call(call, Lane.OTHER, _PHOTO_PATIENCE_S)[host]
            if outcome.error is None:
                return outcome.value
            if not isinstance(outcome.error, UnavailableError):
                raise outcome.error
        raise UnavailableError("no camera is up to embed the photo")

    def fetch(self, camera: str, ids: Sequence[str]) -> list[Sighting]:
        """Return those of `ids` that are stored, in any order."""
        return self._ask(camera, "fetch", list(ids))

    def get(self, camera: str, sighting_id: str) -> Sighting:
        for sighting in self.fetch(camera, [sighting_id]):
            return sighting
        raise NotFoundError(f"camera {camera} has no sighting {sighting_id}")

    def recent(self, camera: str, before: float | None = None, limit: int = 24) -> list[Crop]:
        """Return the latest sightings earlier than `before`, newest first."""
        return self._ask(camera, "recent", math.inf if before is None else before, limit)

    def last_erasure(self, camera: str) -> str | None:
        """Return the mark of the last erasure that a camera's gallery has carried out."""
        if last := self._left(camera):
            gallery = self.hosts.roster.folder.gallery_file(camera)
            return self.hosts.nodes().run(last.node, last_erasure_of_unused, gallery)
        self._ask(camera, "ping")
        return self._ask(camera, "last_erasure", lane=Lane.OTHER, timeout_s=_PATIENCE_S)

    def erase(self, camera: str, erasure: Erasure, dry_run: bool = False) -> Erased:
        """Erase sightings for good."""
        if last := self._left(camera):
            gallery = self.hosts.roster.folder.gallery_file(camera), last.clock_offset_s
            return self.hosts.nodes().run(last.node, erase_unused, *gallery, erasure, dry_run)
        self._ask(camera, "ping")
        return self._ask(camera, "erase", erasure, dry_run, lane=Lane.OTHER, timeout_s=_PATIENCE_S)

    def trust_clocks(self, cameras: Sequence[str]) -> list[str]:
        """End these cameras' holds on expiry. Return those that did not answer."""
        outcomes = self._ask_hosts(cameras, lambda part: Call("trust_clock", (part,)), Lane.OTHER)
        done = {name for outcome in outcomes.values() for name in outcome.value or ()}
        return [camera for camera in cameras if camera not in done]

    def status(self) -> list[CameraStatus]:
        """Return every camera's status, in the site file's order."""
        roster = self.hosts.roster
        outcomes = self._ask_hosts(roster.names, lambda part: Call("status", (part,)))
        found = {each.name: each for outcome in outcomes.values() for each in outcome.value or ()}

        def down(camera: str) -> CameraStatus:
            host, node = roster.host_of.get(camera), roster.config.cameras[camera].node
            problem = "it is not answering" if host else f"node {node} is not in the cluster"
            return CameraStatus(camera, up=False, problem=problem, node=node, host=host)

        return [found.get(camera) or down(camera) for camera in roster.names]

    def gaps(
        self, cameras: Iterable[str] | None, start: float | None = None, end: float | None = None
    ) -> Gaps:
        """Return when these cameras' sources were not recording, as of a few seconds ago."""
        read_at, known = self._gaps
        if time.monotonic() - read_at > _GAPS_FRESH_S:
            self._gaps = time.monotonic(), known
            sources = ((name, camera.source) for name, camera in self.config.cameras.items())
            streams = [name for name, source in sources if source and not source.folder]
            known = known | self._gather(streams, lambda part: Call("gaps", (part,)))
            self._gaps = time.monotonic(), known
        low, high = -math.inf if start is None else start, math.inf if end is None else end
        wanted = known.keys() if cameras is None or not known else known.keys() & set(cameras)
        within = {
            name: [(max(a, low), min(b, high)) for a, b in known[name] if b > low and a < high]
            for name in sorted(wanted)
        }
        return {name: spans for name, spans in within.items() if spans}

    def census(self, since_s: float) -> dict[str, Census]:
        """Count each gallery's sightings, and those that arrived in the last `since_s`."""
        return self._gather(self.names(), lambda part: Call("census", (part, since_s)))

    def sample(
        self, limit: int, clocks: Sequence[ClockFault] = (), seed: int = 0
    ) -> tuple[pa.Table | None, list[str]]:
        """Return at most `limit` sightings to fit on, without crops, and the missing cameras.

        The table is None if there are no sightings.
        """
        patient = Lane.OTHER, _PATIENCE_S
        counts = self._gather(self.census(0), lambda part: Call("activity", (part,)), *patient)
        wanted = sampling.plan(counts, limit, clocks, seed)

        def call(part: Sequence[str]) -> Call:
            return Call("sample", ({name: wanted.get(name, []) for name in part},))

        tables = self._gather(counts, call, *patient)
        filled = [table for name in self.names() for table in tables.get(name, ()) if len(table)]
        missing = [name for name in self.names() if name not in tables]
        return pa.concat_tables(filled) if filled else None, missing

    def load_model(self) -> None:
        """Have every host take up the published model. One that is away does when next asked."""
        self._ask_hosts(self.names(), lambda _: Call("load_model"), Lane.OTHER)

    def _left(self, camera: str) -> CameraConfig | None:
        """Return the last settings of a camera, if it has been removed."""
        return None if camera in self.config.cameras else self.removed().get(camera)

    def _by_host(self, cameras: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
        host_of = self.hosts.roster.host_of
        groups: dict[str, list[str]] = defaultdict(list)
        for camera in cameras:
            groups[host_of.get(camera, "")].append(camera)
        return groups, groups.pop("", [])

    def _ask_hosts(
        self,
        cameras: Iterable[str],
        call: Callable[[Sequence[str]], Call],
        lane: Lane = Lane.SEARCH,
        timeout_s: float | None = None,
    ) -> dict[str, Outcome]:
        calls = {host: call(part) for host, part in self._by_host(cameras)[0].items()}
        return self.hosts.call(calls, lane, timeout_s or self.config.search.deadline_s)

    def _gather(
        self,
        cameras: Iterable[str],
        call: Callable[[Sequence[str]], Call],
        lane: Lane = Lane.SEARCH,
        timeout_s: float | None = None,
    ) -> dict[str, Any]:
        """Join the replies of the hosts that answer, each of which is a mapping by camera."""
        outcomes = self._ask_hosts(cameras, call, lane, timeout_s).values()
        return {name: value for each in outcomes for name, value in (each.value or {}).items()}

    def _ask(
        self,
        camera: str,
        method: str,
        *arguments: object,
        lane: Lane = Lane.SEARCH,
        timeout_s: float | None = None,
    ) -> Any:
        roster = self.hosts.roster
        if camera not in roster.config.cameras:
            raise NotFoundError(f"the site has no camera {camera}")
        call = Call(method, (camera, *arguments))
        error: CrosscamError = UnavailableError("its node is not in the cluster")
        for outcome in self._ask_hosts([camera], lambda _: call, lane, timeout_s).values():
            if outcome.error is None:
                return outcome.value
            error = outcome.error
        if isinstance(error, UnavailableError):
            raise UnavailableError(f"camera {camera} is down: {error}")
        raise error
