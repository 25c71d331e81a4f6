"""The cloud actor: it keeps house, and hands what the head publishes to the other nodes."""

import threading
from pathlib import Path
from typing import Any

import ray
from ray.actor import ActorProxy

from crosscam.camera.roster import Roster
from crosscam.cloud.publication import Publication, model_unless
from crosscam.site_folder import SiteFolder

ACTOR_NAME = "cloud"


class CloudActor:
    """No round waits for it. It has no state but the site's files."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._publication = folder, Publication(folder)
        threading.Thread(target=_keep_house, args=(folder,), daemon=True).start()

    @ray.method
    def roster(self) -> Roster:
        return self._publication.roster()

    @ray.method
    def model_unless(self, held: str, coming: bool) -> bytes | None:
        return model_unless(self._folder, held, coming)

    @ray.method
    def model_file(self, path: Path) -> bytes:
        """Return a file of a backbone or a detector."""
        return path.read_bytes()


def start_cloud_actor(folder: SiteFolder, resources: dict[str, float]) -> "ActorProxy[CloudActor]":
    """Start the actor, which lives as long as this process. A call waits through its restarts."""
    actor: Any = ray.remote(CloudActor).options(
        name=ACTOR_NAME,
        num_cpus=0,
        resources=resources,
        max_restarts=-1,
        max_task_retries=-1,
        enable_task_events=False,
    )
    return actor.remote(folder)


def _keep_house(folder: SiteFolder) -> None:
    # Every camera actor imports this module, and needs neither of these.
    from actors.hosts import RayHosts
    from crosscam.cloud.housekeeping import keep_house

    keep_house(RayHosts(folder))
