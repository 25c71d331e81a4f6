"""One-dimensional arrays as pydantic fields, written to JSON as base64."""

import base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _reader(dtype: str) -> PlainValidator:
    def read(value: Any) -> np.ndarray:
        if isinstance(value, str):
            return np.frombuffer(base64.b64decode(value), dtype)
        return np.asarray(value, dtype)

    return PlainValidator(read)


_WRITER = PlainSerializer(lambda array: base64.b64encode(array.tobytes()).decode(), str, "json")

Floats32 = Annotated[NDArray[np.float32], _reader("<f4"), _WRITER]
Ints64 = Annotated[NDArray[np.int64], _reader("<i8"), _WRITER]
