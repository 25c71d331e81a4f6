"""What the head has published, as any node reads it."""

from pathlib import Path

import ray
from ray.actor import ActorProxy

from crosscam.camera.models import localise
from crosscam.camera.roster import Roster
from crosscam.cloud.publication import Publication, model_unless
from crosscam.site_folder import SiteFolder

ACTOR_NAME = "cloud"


class Publisher:
    """The head's side, in the cloud actor."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._publication = folder, Publication(folder)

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


class Head:
    """A node's side."""

    def __init__(self) -> None:
        self._cloud: ActorProxy[Publisher] = ray.get_actor(ACTOR_NAME)

    def roster(self, with_models: bool = True) -> Roster:
        """Return the present roster. `with_models` copies the files of its models to this node."""
        roster = ray.get(self._cloud.roster.remote())
        if not with_models:
            return roster
        return localise(roster, lambda path: ray.get(self._cloud.model_file.remote(path)))

    def model_unless(self, held: str, coming: bool) -> bytes | None:
        return ray.get(self._cloud.model_unless.remote(held, coming))
