"""Convert loosely typed columns to the schema's types, noting each cell that will not do.

Every converter takes `faults`, and adds the reason for a bad cell under its position.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.numerals import has_decimal_commas, parse_number
from crosscam.records.schema import SCHEMA, time_column
from crosscam.times import EARLIEST_S, LATEST_S, parse_time

Faults = dict[int, str]

MAX_TEXT_CHARACTERS = 512
MAX_DIMENSION = 16_384
_CONTROL_CHARACTER = r"[\x00-\x1f\x7f]"
#: Embeddings whose largest value is outside this range are rescaled, so that squares fit float32.
_SAFE_SCALE = (1e-9, 1e9)


def note(faults: Faults, bad: pa.Array | NDArray[np.bool_], reason: str) -> None:
    """Give `reason` to each row where `bad` is true, unless it already has one."""
    mask = bad if isinstance(bad, np.ndarray) else bad.fill_null(False).to_numpy(False)
    for position in np.flatnonzero(mask).tolist():
        faults.setdefault(position, reason)


def is_text(kind: pa.DataType) -> bool:
    """Return whether a column of this type holds text."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def printable(name: str) -> str:
    """Return a name in a form that is safe on a terminal, and that a text cell can hold."""
    return (name if name.isprintable() else ascii(name))[:MAX_TEXT_CHARACTERS]


def texts(column: pa.Array, name: str, faults: Faults) -> pa.Array:
    """Return a text column in which empty cells are null."""
    column = column.cast(pa.string())
    note(
        faults,
        pc.greater(pc.utf8_length(column), MAX_TEXT_CHARACTERS),
        f"{name} is longer than {MAX_TEXT_CHARACTERS} characters",
    )
    note(
        faults,
        pc.match_substring_regex(column, _CONTROL_CHARACTER),
        f"{name} holds a control character",
    )
    return pc.if_else(pc.equal(column, ""), pa.scalar(None, pa.string()), column)


def times(
    column: pa.Array, zones: Callable[[], Sequence[str]], day_first: bool | None, faults: Faults
) -> pa.Array:
    """Return a UTC time column. `zones` gives each row's zone, for times that state none."""
    note(faults, column.is_null(), "time is missing")
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.tz:
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        seconds = column.cast(pa.int64()).fill_null(0).to_numpy() / per_second
        outside = (seconds < EARLIEST_S) | (seconds >= LATEST_S)
        note(faults, outside, "time is not between the years 1900 and 2200")
        return column.cast(SCHEMA.field("time").type, safe=False)
    if not pa.types.is_floating(kind):
        column = column.cast(pa.string())
    parsed = _each(
        [
            None if cell is None else (cell, zone)
            for cell, zone in zip(column.to_pylist(), zones(), strict=True)
        ],
        lambda cell: parse_time(*cell, day_first=day_first),
        faults,
    )
    return time_column(np.array([seconds or 0.0 for seconds in parsed]))


def offsets(column: pa.Array, faults: Faults) -> pa.Array:
    """Return a column of finite numbers."""
    if is_text(column.type):
        cells = pc.replace_substring_regex(column, r"(\d)\s*(s|sec|seconds)$", r"\1").to_pylist()
        comma = has_decimal_commas(filter(None, cells))
        numbers = _each(cells, lambda text: parse_number(text, "offset_s", comma), faults)
        column = pa.array(numbers, pa.float64())
    column = column.cast(pa.float64())
    note(faults, pc.invert(pc.is_finite(column)), "offset_s is not a finite number")
    return column


def boxes(column: pa.Array, faults: Faults) -> pa.Array:
    """Return a column of left, top, right, bottom."""
    values, lengths = _number_lists(column, "box", faults)
    note(faults, (lengths >= 0) & (lengths != 4), "box needs four numbers")
    corners = _rows_of(values, lengths, 4)
    with np.errstate(invalid="ignore", over="ignore"):
        corners = corners.astype(np.float32)
        good = np.isfinite(corners).all(axis=1) & (corners[:, 2:] > corners[:, :2]).all(axis=1)
    _note_among(faults, lengths == 4, ~good, "box has no area: give left, top, right, bottom")
    return _list_column(corners, lengths == 4)


def vectors(column: pa.Array, dimension: int | None, faults: Faults) -> pa.Array:
    """Return a column of usable embeddings: `dimension` long, or else of the commonest length."""
    values, lengths = _number_lists(column, "embedding", faults)
    note(faults, lengths == 0, "embedding is empty")
    note(faults, lengths > MAX_DIMENSION, f"embedding has over {MAX_DIMENSION:,} numbers")
    plausible = lengths[(lengths > 0) & (lengths <= MAX_DIMENSION)]
    expected = dimension or int(np.bincount(plausible, minlength=2)[1:].argmax()) + 1
    for length in np.unique(plausible[plausible != expected]).tolist():
        note(faults, lengths == length, wrong_length(length, expected))
    present = lengths == expected
    matrix = _rows_of(values, lengths, expected)
    peaks = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    _note_among(faults, present, ~np.isfinite(peaks), "embedding holds NaN or infinity")
    _note_among(faults, present, peaks == 0, "embedding is all zeros")
    with np.errstate(all="ignore"):
        extreme = (peaks < _SAFE_SCALE[0]) | (peaks > _SAFE_SCALE[1])
        if extreme.any():
            matrix = matrix / np.where(extreme, peaks, 1)[:, None]
        return _list_column(matrix, present)


def wrong_length(length: int, expected: int) -> str:
    """Return the reason for refusing an embedding of another length."""
    return (
        f"embedding has {length} numbers, not {expected}: send the image without an embedding, "
        "and the camera will embed it"
    )


def _each(cells: Sequence[Any], convert: Callable[[Any], Any], faults: Faults) -> list[Any]:
    converted: list[Any] = [None] * len(cells)
    for position, cell in enumerate(cells):
        if cell is not None:
            try:
                converted[position] = convert(cell)
            except InputError as error:
                faults.setdefault(position, str(error))
    return converted


def _split_numbers(text: str, name: str) -> NDArray[np.float64]:
    inner = text.strip().strip("[](){}").replace('"', "").strip()
    inner = inner.replace("\N{MINUS SIGN}", "-")
    separator = next((mark for mark in ";," if mark in inner), None)
    if separator == ";":
        inner = inner.replace(",", ".")
    try:
        return np.array(inner.split(separator), dtype=np.float64)
    except ValueError:
        raise InputError(f"{name} is not a list of numbers such as [0.1, -0.2]") from None


def _number_lists(column: pa.Array, name: str, faults: Faults) -> tuple[NDArray, NDArray[np.int64]]:
    """Return all the lists' numbers end to end, and each list's length, or -1 for none."""
    if is_text(column.type):
        cells = _each(column.to_pylist(), lambda text: _split_numbers(text, name), faults)
        column = pa.array(cells, pa.large_list(pa.float64()))
    lengths = pc.list_value_length(column).cast(pa.int64()).fill_null(-1).to_numpy()
    values = pc.list_flatten(column)
    if values.type != pa.float32():
        values = values.cast(pa.float64(), safe=False)
    return values.to_numpy(zero_copy_only=False), lengths


def _rows_of(values: NDArray, lengths: NDArray[np.int64], width: int) -> NDArray:
    """Return the lists that are `width` long, as rows."""
    if ((lengths > 0) & (lengths != width)).any():
        values = values[np.repeat(lengths == width, np.maximum(lengths, 0))]
    return values.reshape(-1, width)


def _note_among(
    faults: Faults, among: NDArray[np.bool_], bad: NDArray[np.bool_], reason: str
) -> None:
    mask = np.zeros_like(among)
    mask[among] = bad
    note(faults, mask, reason)


def _list_column(matrix: NDArray, present: NDArray[np.bool_]) -> pa.Array:
    starts = np.concatenate([[0], np.cumsum(present) * matrix.shape[1]]).astype(np.int32)
    return pa.ListArray.from_arrays(
        starts, matrix.astype(np.float32, copy=False).ravel(), mask=pa.array(~present)
    )
