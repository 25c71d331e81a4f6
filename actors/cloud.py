"""The cloud actor: it keeps house, runs the follows, and hands out what the head publishes."""

import threading
from typing import Any

import ray
from ray.actor import ActorProxy

from actors.head import ACTOR_NAME, Publisher
from actors.hosts import RayHosts
from crosscam.cloud.housekeeping import keep_house
from crosscam.site_folder import SiteFolder


class CloudActor(Publisher):
    """No round waits for it. It has no state but the site's files."""

    def __init__(self, folder: SiteFolder) -> None:
        super().__init__(folder)
        arguments = (RayHosts(folder), self._calls)
        threading.Thread(target=keep_house, args=arguments, daemon=True).start()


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
