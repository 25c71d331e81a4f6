"""Read CSV and JSON Lines into loosely typed tables, remembering each row's line."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.records.schema import SCHEMA
from crosscam.records.validation import table_from_rows

JSON_SUFFIXES = (".jsonl", ".ndjson")
MAX_TITLE_LINES = 50
MAX_CELL_CHARACTERS = 1_000_000
_DELIMITERS = ",;\t|"

#: A row's line number, and its cells or the reason that it has none.
_Line = tuple[int, dict[str, Any] | str]


@dataclass(frozen=True)
class RawTable:
    """Rows as read, what to call each, and the reasons for those that could not be read."""

    table: pa.Table
    names: pa.Array | None
    faults: dict[int, str]

    def take(self, positions: NDArray[np.intp]) -> "RawTable":
        """Return only these rows, given in rising order."""
        if len(positions) == len(self.table):
            return self
        rows = enumerate(positions.tolist() if self.faults else ())
        return RawTable(
            self.table.take(positions),
            None if self.names is None else self.names.take(positions),
            {new: self.faults[old] for new, old in rows if old in self.faults},
        )


def column_name(header: str) -> str:
    """Return a header as the schema spells it: `Offset S ` is `offset_s`."""
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def read_text_table(path: Path) -> RawTable:
    """Read a UTF-8 file: JSON Lines if its name says so, and otherwise CSV."""
    read = _json_lines if path.suffix.lower() in JSON_SUFFIXES else _csv_lines
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = list(read(file))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text: save it as UTF-8") from None
    rows = [{} if isinstance(row, str) else _tidied(row) for _, row in lines]
    if lines and not any(rows):
        raise InputError(f"line {lines[0][0]}: {lines[0][1] or 'it is empty'}")
    return RawTable(
        table_from_rows(rows),
        pa.array([f"line {number}" for number, _ in lines], pa.string()),
        {position: row for position, (_, row) in enumerate(lines) if isinstance(row, str)},
    )


def _json_lines(file: TextIO) -> Iterator[_Line]:
    for number, line in enumerate(file, start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict):
            yield number, {column_name(key): value for key, value in row.items()}
        else:
            yield number, "JSON Lines needs one whole object on each line"


def _tidied(row: dict[str, Any]) -> dict[str, Any]:
    """Trim text, and spell names that look the same in one way. Paths keep their spelling."""
    for name, value in row.items():
        if isinstance(value, str):
            value = value.strip()
            if name != "image" and not value.isascii():
                value = unicodedata.normalize("NFC", value).replace("\N{NO-BREAK SPACE}", " ")
            row[name] = value
    return row


def _csv_lines(file: TextIO) -> Iterator[_Line]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    number = 0
    try:
        title_lines, delimiter, header = _find_header(file)
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        number = title_lines + 1
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                yield number, f"it has {len(cells)} cells but the header has {len(header)}"
            elif any(cells) and [column_name(cell) for cell in cells] != header:
                yield number, dict(zip(header, cells, strict=False))
            number = title_lines + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {number} is not valid CSV: {error}") from None


def _find_header(file: TextIO) -> tuple[int, str, list[str]]:
    """Read up to the header, and return its line number, its delimiter and its names."""
    for number, line in enumerate(islice(file, MAX_TITLE_LINES), start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [column_name(cell) for cell in cells]
            known = [name for name in header if name in SCHEMA.names]
            if "time" in known and len(known) > 1:
                if len(set(known)) < len(known):
                    raise InputError(f"two columns on line {number} have the same name")
                return number, delimiter, header
    raise InputError("it has no header line with the columns 'camera' and 'time'")
