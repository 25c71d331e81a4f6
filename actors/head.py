"""What the head has published, as any node reads it."""

import ray
from ray.actor import ActorProxy

from actors.cloud import ACTOR_NAME, CloudActor
from crosscam.camera.models import localise
from crosscam.camera.roster import Roster


class Head:
    def __init__(self) -> None:
        self._cloud: ActorProxy[CloudActor] = ray.get_actor(ACTOR_NAME)

    def roster(self, with_models: bool = True) -> Roster:
        """Return the present roster. `with_models` copies the files of its models to this node."""
        roster = ray.get(self._cloud.roster.remote())
        if not with_models:
            return roster
        return localise(roster, lambda path: ray.get(self._cloud.model_file.remote(path)))

    def model_unless(self, held: str, coming: bool) -> bytes | None:
        return ray.get(self._cloud.model_unless.remote(held, coming))
