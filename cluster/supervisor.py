"""Keeps the camera actors in step with `site.yaml` and with the cluster's nodes."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

import ray
from ray.actor import ActorHandle, ActorProxy

from actors.camera import CameraActor, start_camera_actor
from actors.cloud import start_cloud_actor
from actors.nodes import Nodes, on_node
from cluster import run_state
from cluster.briefings import Briefings
from cluster.placement import Host, place
from crosscam.backbones.base import file_hash
from crosscam.camera.models import needed_files
from crosscam.camera.roster import Roster
from crosscam.cloud.publication import Publication
from crosscam.config import SiteConfig
from crosscam.errors import CrosscamError
from crosscam.site_folder import SiteFolder

_REST_S = 10.0


class Supervisor:
    """Owns the actors, which end with this process. Ray restarts one that dies."""

    def __init__(
        self,
        folder: SiteFolder,
        config: SiteConfig,
        briefings: Briefings,
        warn: Callable[[str], None],
        sockets: Path | None,
    ) -> None:
        self.roster = Roster(folder, config, {}, sockets=sockets)
        self._folder = folder
        self._warn = warn
        self._names = (f"cameras-{time.time_ns():x}-{number}" for number in itertools.count())
        self._hosts: dict[str, Host] = {}
        self._actors: dict[str, ActorProxy[CameraActor]] = {}
        #: The call that each host must answer before the roster counts as applied there.
        self._pending: dict[str, ray.ObjectRef] = {}
        #: When to replace each host that could not start.
        self._failed: dict[str, float] = {}
        self._stamp = ""
        self._briefings = briefings
        self._config = config
        self._model_files = self._files_for_nodes(config)
        self._publication = Publication(folder)
        self._publication.publish(self.roster)
        self._cloud = start_cloud_actor(folder, on_node())

    @property
    def settled(self) -> bool:
        """Whether every host has applied the present roster."""
        return not self._pending

    def step(self) -> None:
        """Take up whatever has changed since the last step."""
        self._reread_cameras()
        self._collect_replies()
        self._drop_failed()
        addresses, cameras_of = Nodes.of_cluster().addresses, self._config.cameras.items()
        node_of = {
            name: addresses[each.node] for name, each in cameras_of if each.node in addresses
        }
        hosts = place(node_of, self._config.cameras_per_actor, self._hosts, self._names)
        established = self._folder.established(self._config.cameras)
        moved = hosts != self._hosts or self._config is not self.roster.config
        reset = bool(self.roster.established - established)
        if moved or established != self.roster.established:
            cameras = {name: host.cameras for name, host in hosts.items()}
            roster = replace(
                self.roster,
                config=self._config,
                hosts=cameras,
                established=established,
                model_files=self._model_files,
            )
            try:
                self._publication.publish(roster)
            except OSError:  # On a full disk, the next step tries again.
                return
            self.roster = roster
        if moved or reset:
            self._apply(hosts)
        self._brief(set(addresses.values()))
        if self.settled:
            run_state.mark_applied(self._folder, self._stamp)

    def _brief(self, nodes: set[str]) -> None:
        cameras: dict[str, list[str]] = {node: [] for node in nodes}
        for host in self._hosts.values():
            cameras[host.node] += host.cameras
        self._briefings.follow(self._config, cameras)

    def _apply(self, hosts: dict[str, Host]) -> None:
        for name in self._hosts.keys() - hosts.keys():
            self._end(name)
        for name, host in hosts.items():
            if name not in self._actors:
                self._actors[name] = start_camera_actor(name, on_node(host.node))
        self._hosts = hosts
        self._pending = {name: actor.catch_up.remote() for name, actor in self._actors.items()}

    def _end(self, name: str) -> None:
        ray.kill(cast(ActorHandle, self._actors.pop(name)))

    def _collect_replies(self) -> None:
        waiting = list(self._pending.values())
        ready = set(ray.wait(waiting, num_returns=len(waiting), timeout=0)[0]) if waiting else ()
        for name, reference in list(self._pending.items()):
            if reference not in ready:
                continue
            try:
                for camera in self._config.cameras.keys() & ray.get(reference):
                    self._folder.establish(camera, self._config.cameras[camera])
                del self._pending[name]
            except ray.exceptions.ActorUnavailableError:
                self._pending[name] = self._actors[name].catch_up.remote()
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                self._warn(f"The host of {self._hosts[name].cameras[0]} failed: {cause}")
                self._failed.setdefault(name, time.monotonic() + _REST_S)
                del self._pending[name]

    def _drop_failed(self) -> None:
        for name in [name for name, due in self._failed.items() if due < time.monotonic()]:
            del self._failed[name]
            if self._hosts.pop(name, None):
                self._pending.pop(name, None)
                self._end(name)

    def _reread_cameras(self) -> None:
        stamp = run_state.config_stamp(self._folder)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            written = self._folder.load()
            config = self._config.model_copy(update={"cameras": written.cameras})
            if written.cameras != self._config.cameras:
                self._model_files = self._files_for_nodes(config)
                self._config = config
        except CrosscamError as error:
            run_state.mark_refused(self._folder, str(error))
            self._warn(f"The site goes on with its earlier cameras: {error}")
        else:
            run_state.mark_refused(self._folder, None)

    def _files_for_nodes(self, config: SiteConfig) -> dict:
        files = needed_files(config)
        remote = any(camera.node for camera in config.cameras.values())
        hashed = files.items() if remote else ()
        return {model: {path: file_hash(path) for path in paths} for model, paths in hashed}
