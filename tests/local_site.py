"""The whole application in one process, with no Ray: real routes, stores and galleries."""

from contextlib import ExitStack

from starlette.testclient import TestClient

from actors.cloud import LocalCloud
from actors.network import Network
from crosscam.access.roles import User
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from serve_app.app import create_app
from serve_app.context import SiteContext
from serve_app.housekeeping import Housekeeper
from serve_app.state import CloudState


class LocalSite(ExitStack):
    """Two replicas over one state. `admin` talks to the first; `truth` is the simulator's."""

    def __init__(self, folder, truth, **settings):
        super().__init__()
        self.folder, self.truth = folder, truth
        config = folder.load().model_copy(update=settings)
        self.cameras = list(config.cameras)
        self.network = Network.local(folder, config)
        self.callback(self.network.hosts.close)
        self.offline = self.network.hosts.offline
        self.cloud = LocalCloud(CloudState(folder))
        self.context = SiteContext(folder, self.network, self.cloud)
        self.context.push_model()
        self.housekeeper = Housekeeper(self.context)
        self.token = folder.token_file.read_text().strip()
        self.http = self.replica(self.context)
        self.admin = self.client()

    @property
    def state(self):
        return self.cloud.state

    def replica(self, context=None):
        """Return an HTTP client, signed in as the admin, of one more replica."""
        app = create_app(context or SiteContext(self.folder, self.network, self.cloud))
        headers = {"authorization": f"Bearer {self.token}"}
        return self.enter_context(TestClient(app, headers=headers))

    def client(self, token=None, http=None):
        return Client("http://testserver", token or self.token, retries=0, http=http or self.http)

    def user(self, name, role="operator", cameras=None):
        """Add a user, and return their client."""
        issued = self.admin.add_user(User(name=name, role=role, cameras=cameras))
        return self.client(issued.token)

    def restart_state(self):
        self.cloud.state = CloudState(self.folder)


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
