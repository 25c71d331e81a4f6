"""Requests and replies of the routes that help to mark a target in a photo."""

from crosscam.client.wire import Box, Image, Model


class Photo(Model):
    """A photo in any format that a search takes. It is not kept."""

    image: Image


class Preview(Model):
    """A photo as the site reads it."""

    image: Image
    """An upright JPEG, scaled down if the photo is large."""
    width: int
    """Of the photo itself, in the pixels in which a search takes its `box`."""
    height: int


class FoundBoxes(Model):
    """What the detector finds in a photo."""

    boxes: list[Box] | None
    """Best first. Null if no camera that answered has a detector's files."""
