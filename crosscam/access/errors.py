"""Refusals that concern the caller rather than the request."""

from crosscam.errors import CrosscamError


class CredentialError(CrosscamError):
    """The credential is missing, wrong, expired or revoked."""

    status = 401


class ForbiddenError(CrosscamError):
    """The caller is known, and may not do this."""

    status = 403


class TooManyRequestsError(CrosscamError):
    """The caller is past a rate or a quota; a later retry may work."""

    status = 429
