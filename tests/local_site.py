"""The whole application in one process, with no Ray: real routes, stores and galleries."""

from contextlib import ExitStack

from starlette.testclient import TestClient

from crosscam.access.roles import User
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows.follower import Follower
from crosscam.cloud.hosts import LocalHosts
from crosscam.cloud.housekeeping import Housekeeper
from crosscam.cloud.stores.stores import Stores
from serve_app.app import create_app


class LocalSite(ExitStack):
    """`admin` talks to its first replica; `truth` is the simulator's."""

    def __init__(self, folder, truth, cameras_of=None, **settings):
        super().__init__()
        self.folder, self.truth, self._settings = folder, truth, settings
        config = folder.load().model_copy(update=settings)
        self.cameras = list(config.cameras)
        Stores(folder).begin_run()
        self.hosts = LocalHosts(folder, config, cameras_of)
        self.callback(self.hosts.close)
        self.offline = self.hosts.offline
        self.cloud = Cloud(self.hosts)
        self.network, self.stores = self.cloud.network, self.cloud.stores
        self.housekeeper = Housekeeper(self.cloud)
        self.follower = Follower(self.cloud, self.hosts.calls)
        self.token = folder.token_file.read_text().strip()
        self.http = self.replica(self.cloud)
        self.admin = self.client()

    def reload(self):
        """Take up an edited site.yaml, as a served site does."""
        self.hosts.configure(self.folder.load().model_copy(update=self._settings))
        self.cameras = list(self.network.names())

    def camera(self, name):
        return self.hosts.by_name[self.hosts.roster.host_of[name]]._cameras[name]

    def replica(self, cloud=None):
        """Return an HTTP client, signed in as the admin, of one more replica."""
        headers = {"authorization": f"Bearer {self.token}"}
        return self.enter_context(
            TestClient(create_app(cloud or Cloud(self.hosts)), headers=headers)
        )

    def client(self, token=None, http=None):
        return Client("http://testserver", token or self.token, retries=0, http=http or self.http)

    def user(self, name, role="operator", cameras=None):
        """Add a user, and return their client."""
        issued = self.admin.add_user(User(name=name, role=role, cameras=cameras))
        return self.client(issued.token)

    def restart_cloud(self):
        """Replace all that the cloud holds in memory, as when its processes are killed."""
        self.cloud = self.http.app.state.cloud = Cloud(self.hosts)
        self.network, self.stores = self.cloud.network, self.cloud.stores
        self.housekeeper = Housekeeper(self.cloud)
        self.follower = Follower(self.cloud, self.hosts.calls)


def photo_request(truth, number=0, **fields):
    """Return a request for one of the simulator's photos, with its place and time."""
    photo = truth.photos.slice(number, 1).to_pylist()[0]
    return SearchRequest(
        **{"image": photo["image"], "camera": photo["camera"], "time": photo["time"]} | fields
    )


def stored_request(truth, camera, **fields):
    """Return a request that starts from a camera's first sighting."""
    row = next(row for row in truth.gallery.to_pylist() if row["camera"] == camera)
    return SearchRequest(sighting=SightingRef(camera=camera, id=row["id"]), **fields)


def names(results):
    return [(result.camera, result.id) for result in results]
