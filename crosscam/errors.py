"""Errors whose message is one line, fit to show to a user.

The command line prints the message, and the HTTP service answers with `status`.
"""


class CrosscamError(Exception):
    """A failure that the user can understand and act on."""

    status = 500


class InputError(CrosscamError, ValueError):
    """A file, request or setting is malformed."""

    status = 422


class NotFoundError(CrosscamError):
    """A camera, sighting, search or case does not exist, or is not the caller's to see."""

    status = 404


class ConflictError(CrosscamError):
    """The request contradicts what is already stored."""

    status = 409


class TooLargeError(CrosscamError):
    """The input is past a stated limit."""

    status = 413


class UnavailableError(CrosscamError):
    """A part of the site did not answer; a retry may work."""

    status = 503


class StorageFullError(CrosscamError):
    """There is no room for a write."""

    status = 507
