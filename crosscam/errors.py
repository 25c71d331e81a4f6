"""Errors whose message is one line, fit to show to a user.

The command line prints the message, and the HTTP service answers with `status`.
"""


class CrosscamError(Exception):
    """A failure that the user can understand and act on."""

    status = 500


class InputError(CrosscamError, ValueError):
    """A file, request or setting is malformed."""

    status = 422


class CredentialError(CrosscamError):
    """The credential is missing, wrong, expired or revoked."""

    status = 401


class ForbiddenError(CrosscamError):
    """The caller is known, and may not do this."""

    status = 403


class NotFoundError(CrosscamError):
    """A camera, sighting, search or case does not exist, or is not the caller's to see."""

    status = 404


class TooSlowError(CrosscamError):
    """A request's body did not arrive in time; a retry may work."""

    status = 408


class ConflictError(CrosscamError):
    """The request contradicts what is already stored."""

    status = 409


class TooLargeError(CrosscamError):
    """The input is past a stated limit."""

    status = 413


class TooManyRequestsError(CrosscamError):
    """The caller is past a rate or a quota; a later retry may work."""

    status = 429


class UnavailableError(CrosscamError):
    """A part of the site did not answer; a retry may work."""

    status = 503


class DamagedError(UnavailableError):
    """A store's file is blank, unreadable or gone."""


class StorageFullError(CrosscamError):
    """There is no room for a write."""

    status = 507
