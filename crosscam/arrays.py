"""Small array tools: arrays as pydantic fields, unit vectors and int8 vectors."""

import base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _reader(dtype: str) -> PlainValidator:
    def read(value: Any) -> np.ndarray:
        if isinstance(value, dict):
            data = base64.b64decode(value["data"])
            return np.frombuffer(data, dtype).reshape(value["shape"])
        return np.asarray(value, dtype)

    return PlainValidator(read)


def _writer(dtype: str) -> PlainSerializer:
    def write(array: np.ndarray) -> dict[str, Any]:
        data = array.astype(dtype, copy=False).tobytes()
        return {"shape": array.shape, "data": base64.b64encode(data).decode()}

    return PlainSerializer(write, when_used="json")


Bytes = Annotated[NDArray[np.uint8], _reader("u1"), _writer("u1")]
Floats16 = Annotated[NDArray[np.float16], _reader("<f2"), _writer("<f2")]
Floats32 = Annotated[NDArray[np.float32], _reader("<f4"), _writer("<f4")]
Floats64 = Annotated[NDArray[np.float64], _reader("<f8"), _writer("<f8")]
Ints64 = Annotated[NDArray[np.int64], _reader("<i8"), _writer("<i8")]


def unit(vectors: np.ndarray) -> NDArray[np.float32]:
    """Scale each vector (the last axis) to length 1; a zero vector stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def probability(log_odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, np.negative(log_odds)))


def quantise(vectors: np.ndarray) -> NDArray[np.int8]:
    """Scale each vector (the last axis) so that its largest entry is 127 or -127, and round."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), np.float32(1e-37))
    return np.rint(vectors / largest * 127).astype(np.int8)


def largest_first(values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return the stable order of values, none of them NaN, from largest to smallest.

    Each is packed with its place into an integer, which numpy sorts with vector instructions.
    """
    bits = (0 - values).view(np.int32)
    bits = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return np.sort(bits.astype(np.int64) << 32 | np.arange(len(bits))) & 0xFFFFFFFF


def find_keys(among: NDArray[np.int64], keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the places in `among` that hold any of `keys`. It sorts only those that may."""
    suspects = np.zeros(1 << 16, bool)
    suspects[keys.astype(np.uint16)] = True
    places = np.flatnonzero(suspects[among.astype(np.uint16)])
    return places[np.isin(among[places], keys)]
