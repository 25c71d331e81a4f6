"""The base model and the field types that the API's bodies share."""

import base64
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
)

ARROW_STREAM = "application/vnd.apache.arrow.stream"
MAX_DIMENSION = 65_536
MAX_LIST = 100_000


class Model(BaseModel):
    """A body that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def _decode(value: object) -> object:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


def _encode(value: bytes) -> str:
    return base64.b64encode(value).decode("ascii")


#: An image file's bytes in Python, and standard base64 in JSON.
Image = Annotated[
    bytes,
    BeforeValidator(_decode),
    PlainSerializer(_encode, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Name = Annotated[str, Field(min_length=1, max_length=512)]
Reason = Annotated[str, Field(max_length=2000)]
Embedding = Annotated[list[float], Field(min_length=1, max_length=MAX_DIMENSION, fail_fast=True)]
#: Left, top, right and bottom, in the frame's pixels.
Box = tuple[float, float, float, float]


class SightingRef(Model):
    """A stored sighting. An id is unique within its camera."""

    camera: Name
    id: Name


class Problem(Model):
    """The body of every refusal."""

    detail: str
    """One line that names the cause."""


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """Return pydantic's errors about a request as one line."""
    first = faults[0]
    if first["type"] == "json_invalid":
        return f"the body is not valid JSON: {first['ctx']['error']}"
    place = ".".join(str(part) for part in first["loc"] if part not in ("body", "query", "path"))
    message = first["msg"].removeprefix("Value error, ")
    others = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
    return f"{place or 'the request'}: {message}{others}"
