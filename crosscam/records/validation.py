"""The one check that every sighting passes, whether it comes from a file or a request."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.records import columns
from crosscam.records.digests import row_digests
from crosscam.records.provenance import backbone_of, with_backbone
from crosscam.records.schema import FRAME_SIZE_PATTERN, SCHEMA

SPLITS = ("train", "query", "gallery")

#: One zone for all cameras, or each camera's own; a camera that is not listed is in UTC.
Zones = str | Mapping[str, str]


@dataclass(frozen=True)
class Refusal:
    """A row that was not accepted. `row` counts from 0 in the input."""

    row: int
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


@dataclass(frozen=True)
class Checked:
    """The accepted rows of an input, and why the others were refused.

    Attributes:
        table: The accepted rows, with the types of `SCHEMA`.
        refused: In the order of the input.
        rows: Where each row of `table` stood in the input.
        names: What to call each row of the input in a refusal; None or a null for its number.
    """

    table: pa.Table
    refused: list[Refusal]
    rows: NDArray[np.intp]
    names: pa.Array | None = None

    def take(self, positions: Sequence[int] | NDArray[np.integer]) -> "Checked":
        """Keep only these rows of `table`, without refusing the others."""
        kept = np.asarray(positions, dtype=np.intp)
        if np.array_equal(kept, np.arange(len(self.rows))):
            return self
        return replace(self, table=self.table.take(kept), rows=self.rows[kept])

    def without(self, reasons: Mapping[int, str]) -> "Checked":
        """Refuse the rows of `table` at these positions."""
        if not reasons:
            return self
        refused = list(self.refused)
        for position, reason in reasons.items():
            row = int(self.rows[position])
            name = None if self.names is None else self.names[row].as_py()
            refused.append(Refusal(row, columns.printable(name or f"row {row + 1}"), reason))
        kept = self.take(np.delete(np.arange(len(self.rows)), list(reasons)))
        return replace(kept, refused=sorted(refused, key=lambda refusal: refusal.row))

    def strict(self) -> pa.Table:
        """Return the table, or raise `InputError` if any row was refused."""
        if self.refused:
            others = len(self.refused) - 1
            raise InputError(f"{self.refused[0]}" + (f" (and {others:,} more)" if others else ""))
        return self.table


def validate(
    table: pa.Table,
    *,
    camera: str | None = None,
    zone: Zones = "UTC",
    dimension: int | None = None,
    day_first: bool | None = None,
    names: pa.Array | None = None,
    faults: Mapping[int, str] | None = None,
) -> Checked:
    """Bring a table to `SCHEMA`, derive missing ids, and refuse bad rows one by one.

    Columns may be loosely typed, such as times and embeddings as text. Unknown columns are
    dropped. Images must be bytes, and are not decoded here.

    Args:
        camera: The camera of rows that name none. Rows that name another are refused.
        zone: For times that state none.
        dimension: The length that embeddings must have; by default the commonest.
        day_first: How to read 01/02/2026; by default such a date is refused.
        names: What to call each row in a refusal; by default its id or its number.
        faults: Reasons, by position, for rows that the caller already knows to be bad.
    """
    if len(set(table.column_names)) < table.num_columns:
        raise InputError("two columns have the same name")
    for required in ("time",) if camera else ("camera", "time"):
        if required not in table.column_names and len(table):
            raise InputError(f"the column {required!r} is missing")
    found = dict(faults or {})
    converted = {"camera": _cameras(table, camera, found)}

    def zones() -> list[str]:
        if isinstance(zone, str):
            return [zone] * len(table)
        return [zone.get(name, "UTC") for name in converted["camera"].to_pylist()]

    for name in SCHEMA.names:
        if name == "camera" or (name not in table.column_names and name not in ("id", "time")):
            continue
        try:
            column = _plain(table, name)
            if name == "time":
                converted[name] = columns.times(column, zones, day_first, found)
            else:
                converted[name] = _convert(column, name, dimension, found)
        except (pa.ArrowException, UnicodeError):
            raise InputError(f"the column {name!r} cannot be of type {table[name].type}") from None
    ordered = pa.table({name: converted[name] for name in SCHEMA.names if name in converted})
    checked = Checked(
        with_backbone(ordered, backbone_of(table)),
        [],
        np.arange(len(table)),
        converted["id"] if names is None else names,
    ).without(found)
    return replace(checked, table=_with_ids(checked.table))


def table_from_rows(rows: Sequence[Mapping[str, Any]], others: Sequence[str] = ()) -> pa.Table:
    """Return rows of JSON values as a table for `validate`, whatever mix of types they hold.

    Bytes stay bytes. Keys that are neither columns of `SCHEMA` nor among `others` are dropped.
    """
    keys = {key for row in rows for key in row}
    table = {"time": pa.nulls(len(rows))}
    for name in keys.intersection([*SCHEMA.names, *others]):
        cells = [row.get(name) for row in rows]
        if name in ("embedding", "box") and not any(isinstance(cell, str) for cell in cells):
            try:
                table[name] = pa.array(cells, pa.large_list(pa.float64()))
                continue
            except (pa.ArrowException, OverflowError, TypeError):
                pass
        table[name] = pa.array([_as_text(cell) for cell in cells])
    return pa.table(table)


def _as_text(cell: Any) -> str | bytes | None:
    if cell is None or isinstance(cell, bytes):
        return cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        cell = int(cell)
    text = json.dumps(cell) if isinstance(cell, list | dict) else str(cell)
    return text.encode(errors="replace").decode() or None


def _plain(table: pa.Table, name: str) -> pa.Array:
    if name not in table.column_names or table[name].null_count == len(table):
        return pa.nulls(len(table), SCHEMA.field(name).type)
    chunks = table[name]
    column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _cameras(table: pa.Table, camera: str | None, faults: columns.Faults) -> pa.Array:
    try:
        column = columns.texts(_plain(table, "camera"), "camera", faults)
    except pa.ArrowException:
        raise InputError(f"the column 'camera' cannot be of type {table['camera'].type}") from None
    if camera is None:
        columns.note(faults, column.is_null(), "camera is missing")
        return column
    columns.note(faults, pc.not_equal(column, camera), f"its camera is not {camera!r}")
    return column.fill_null(camera)


def _convert(
    column: pa.Array, name: str, dimension: int | None, faults: columns.Faults
) -> pa.Array:
    match name:
        case "embedding":
            return columns.vectors(column, dimension, faults)
        case "box":
            return columns.boxes(column, faults)
        case "frame_size":
            column = columns.texts(column, name, faults)
            wrong = pc.invert(pc.match_substring_regex(column, FRAME_SIZE_PATTERN))
            columns.note(faults, wrong, "frame_size must look like 1920x1080")
            return column
        case "offset_s":
            return columns.offsets(column, faults)
        case "image":
            if columns.is_text(column.type):
                columns.note(faults, column.is_valid(), "image must be bytes here, not a path")
            return column.cast(pa.binary())
        case "split":
            column = pc.utf8_lower(columns.texts(column, name, faults))
            known = pc.is_in(column, pa.array([*SPLITS, None]))
            columns.note(faults, pc.invert(known), "split must be train, query or gallery")
            return column
    return columns.texts(column, name, faults)


def _with_ids(table: pa.Table) -> pa.Table:
    if not table["id"].null_count:
        return table
    derived = pa.array([digest[:12].hex() for digest in row_digests(table)])
    return table.set_column(0, "id", pc.coalesce(table["id"], derived))
