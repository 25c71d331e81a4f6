"""The cloud: all that can be asked of a site, in one object."""

from crosscam.backbones import load_backbone
from crosscam.cloud.audit_reading import AuditReader
from crosscam.cloud.camera_settings import CameraSettingsEditor
from crosscam.cloud.cameras import Cameras
from crosscam.cloud.cases.showing import Cases
from crosscam.cloud.clips import Clips
from crosscam.cloud.erasing import Erasing
from crosscam.cloud.follows.follows import Follows
from crosscam.cloud.hosts import Hosts
from crosscam.cloud.models.fitter import Fitter
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.overview import Overview
from crosscam.cloud.photos import Photos
from crosscam.cloud.playback import Playback
from crosscam.cloud.recordings import Recordings
from crosscam.cloud.searches.running import Searches
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.tuning import Tuning
from crosscam.cloud.users import Users


class Cloud:
    """It is safe from threads, and any number of processes on the head may each have one.

    A method that takes a `User` holds them to their cameras, searches and cases, and audits what
    they do. Whether their role allows it is for the caller to check.
    """

    def __init__(self, hosts: Hosts) -> None:
        network = self.network = Network(hosts)
        stores = self.stores = Stores(network.folder)
        self.models = ModelStore(network, load_backbone(network.config.backbone), stores.audit)
        self.fitter = Fitter(stores, network, self.models)
        self.cameras = Cameras(stores, network, self.models)
        self.photos = Photos(stores, network)
        self.searches = Searches(stores, network, self.models)
        self.erasing = Erasing(stores, network, self.searches)
        self.clips = Clips(stores, network, self.erasing)
        self.follows = Follows(stores, network, self.models, self.searches)
        self.tuning = Tuning(stores, network, self.models)
        self.overview = Overview(stores, network, self.fitter, self.follows)
        self.cases = Cases(stores, network, self.models, self.searches, self.clips)
        self.recordings = Recordings(stores, network, self.erasing)
        self.playback = Playback(network)
        self.users = Users(stores)
        self.settings = CameraSettingsEditor(network.folder, stores.audit)
        self.audit = AuditReader(stores.audit, network.config.zone)
