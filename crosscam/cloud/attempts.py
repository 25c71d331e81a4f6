"""Jobs that the cloud does unasked, whose failure is logged and stops nothing."""

import logging
from collections.abc import Callable
from typing import TypeVar

from crosscam.errors import CrosscamError

Value = TypeVar("Value")

log = logging.getLogger(__name__)


def attempt(job: Callable[[], Value]) -> Value | None:
    """Return the job's value, or None if it fails."""
    try:
        return job()
    except CrosscamError as error:
        log.warning("a background job must wait: %s", error)
    except Exception:
        log.exception("a background job failed")
    return None
