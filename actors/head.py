"""What the head has published, as any node reads it."""

import pickle
from pathlib import Path
from queue import SimpleQueue

import ray
from ray.actor import ActorProxy

from crosscam.camera.models import localise
from crosscam.camera.roster import Roster
from crosscam.cloud.publication import Publication, model_unless
from crosscam.following.messages import Call, Heard
from crosscam.site_folder import SiteFolder

ACTOR_NAME = "cloud"
#: What Ray, gRPC and TCP add to each call and to each reply; the cluster test checks the sums.
CALL_OVERHEAD_BYTES = 900
REPLY_OVERHEAD_BYTES = 500


class Publisher:
    """The head's side, in the cloud actor."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._publication = folder, Publication(folder)
        self._calls: SimpleQueue[Heard] = SimpleQueue()

    @ray.method
    def hear(self, call: bytes) -> None:
        """Take what a camera host has to say about its follows."""
        size = len(call) + CALL_OVERHEAD_BYTES
        self._calls.put(Heard(pickle.loads(call), size, REPLY_OVERHEAD_BYTES))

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

    def call(self, call: Call) -> None:
        """It does not wait. Ray delivers it, even to a cloud actor that is restarting."""
        self._cloud.hear.remote(pickle.dumps(call, pickle.HIGHEST_PROTOCOL))
