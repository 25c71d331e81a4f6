"""Help with marking a target in a photo, before a search starts."""

from crosscam.access.roles import User
from crosscam.camera.detecting import FindBoxes, HasDetector
from crosscam.client.photo_models import FoundBoxes, Preview
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.images import decode_image, encode_jpeg, shrink
from crosscam.monitoring.events import BrowseEvent

_PREVIEW_SIDE = 1920


class Photos:
    def __init__(self, stores: Stores, network: Network) -> None:
        self._stores, self._network = stores, network

    def preview(self, image: bytes) -> Preview:
        pixels = decode_image(image)
        height, width = pixels.shape[:2]
        return Preview(image=encode_jpeg(shrink(pixels, _PREVIEW_SIDE)), width=width, height=height)

    def boxes(self, user: User, image: bytes) -> FoundBoxes:
        """Ask the first of the user's cameras that has its detector at hand."""
        network, default = self._network, self._network.config.detector
        cameras = tuple(filter(user.sees, network.names()))
        able = network.each(HasDetector(cameras, default))
        for camera in filter(able.get, cameras):
            self._stores.count(BrowseEvent(crops=0, bytes_up=0, bytes_down=len(image)))
            return FoundBoxes(boxes=network.one(FindBoxes((camera,), default, image)))
        return FoundBoxes(boxes=None)
