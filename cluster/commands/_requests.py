"""From a command's options to the API's request models."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from crosscam.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

Request = TypeVar("Request", bound="BaseModel")


def build(model: type[Request], **fields: Any) -> Request:
    """Return a request, or refuse its fields in one line."""
    from pydantic import ValidationError

    from crosscam.client.wire import describe_faults

    try:
        return model(**fields)
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None


def read_time(text: str | None) -> datetime | None:
    """Return an option's time. If it names no zone, the site reads it in the camera's."""
    from crosscam.times import parse_time, read_written

    if text is None:
        return None
    written = read_written(text)
    if isinstance(written, datetime):
        return written
    return datetime.fromtimestamp(parse_time(written), UTC)
