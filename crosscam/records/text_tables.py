"""Read CSV and JSON Lines into loosely typed tables, remembering each row's line."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.records.cells import TIME_COLUMNS, column_name, tidied
from crosscam.records.schema import SCHEMA
from crosscam.records.validation import table_from_rows

JSON_SUFFIXES = (".jsonl", ".ndjson")
MAX_TITLE_LINES = 50
MAX_CELL_CHARACTERS = 1_000_000
_DELIMITERS = ",;\t|"
#: A comment, or the fence around text that was copied from a page.
_REMARKS = ("#", "//", "```")
_TOTAL = re.compile(r"(grand |sub)?total|sum|summe|gesamt", re.IGNORECASE)
_BREAK = re.compile(r" *[\t\r\n]+ *")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")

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


def is_json(path: Path) -> bool:
    """Return whether a file that was named as a table holds JSON."""
    return path.suffix.lower() in (*JSON_SUFFIXES, ".json")


def read_text_table(path: Path) -> RawTable:
    """Read a UTF-8 file: JSON if its name says so, and otherwise CSV."""
    read = _json_lines if is_json(path) else _csv_lines
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = list(read(file))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text: save it as UTF-8") from None
    rows = [{} if isinstance(row, str) else _trimmed(row) for _, row in lines]
    if lines and not any(rows):
        raise InputError(f"line {lines[0][0]}: {lines[0][1] or 'it is empty'}")
    return RawTable(
        tidied(table_from_rows(rows, TIME_COLUMNS)),
        pa.array([f"line {number}" for number, _ in lines], pa.string()),
        {position: row for position, (_, row) in enumerate(lines) if isinstance(row, str)},
    )


def _json_lines(file: TextIO) -> Iterator[_Line]:
    """Yield each object, whether it has one line or several, and is in an array or not."""
    text = file.read().replace("\r\n", "\n").replace("\r", "\n") + "\n"
    decoder, position, counted, number = json.JSONDecoder(), 0, 0, 1
    while (position := _next_value(text, position)) < len(text):
        number, counted = number + text.count("\n", counted, position), position
        limit = position + MAX_CELL_CHARACTERS
        line = text[position : limit if (end := text.find("\n", position, limit)) < 0 else end]
        row, length = None, len(line)
        if line.startswith("{"):
            # A decoder's error costs time in proportion to all the text that it was given.
            whole = line if "}" in line else text[position:limit]
            with suppress(ValueError, RecursionError):
                try:
                    row, length = decoder.raw_decode(whole)
                except ValueError:
                    row = json.loads(re.sub(r",\s*}[\s,]*$", "}", line))
        position += length
        if row is not None:
            yield number, {column_name(key): value for key, value in row.items()}
        elif not line.startswith(_REMARKS):
            yield number, "JSON Lines needs one whole object on each line"


def _next_value(text: str, position: int) -> int:
    between = _BETWEEN_OBJECTS.match(text, position)
    return between.end() if between else position


def _trimmed(row: dict[str, Any]) -> dict[str, Any]:
    """Trim text, and spell names that look the same in one way. Paths keep their spelling."""
    for name, value in row.items():
        if isinstance(value, str):
            value = _BREAK.sub(" ", value.strip())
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
                named = dict(zip(header, cells, strict=False))
                if not _is_a_remark(named, under_header=number == title_lines + 1):
                    yield number, named
            number = title_lines + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {number} is not valid CSV: {error}") from None


def _is_a_remark(row: dict[str, str], under_header: bool) -> bool:
    """Return whether a row is a comment, a sum, or the units under the header."""
    if any(re.search(r"\d\D*\d", row.get(name, "")) for name in ("time", *TIME_COLUMNS)):
        return False
    filled = [cell for cell in row.values() if cell]
    if len(filled) == 1 and filled[0].startswith(_REMARKS):
        return True
    if _TOTAL.fullmatch(filled[0].rstrip(":")):
        return True
    return under_header and not row.get("camera") and not re.search(r"[\d.]", "".join(filled))


def _find_header(file: TextIO) -> tuple[int, str, list[str]]:
    """Read up to the header, and return its line number, its delimiter and its names."""
    for number, line in enumerate(islice(file, MAX_TITLE_LINES), start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [column_name(cell) for cell in cells]
            known = [name for name in header if name in (*SCHEMA.names, *TIME_COLUMNS)]
            times = {"time", *TIME_COLUMNS}
            if times.intersection(known) and not times.issuperset(known):
                if len(set(known)) < len(known):
                    raise InputError(f"two columns on line {number} have the same name")
                return number, delimiter, header
    raise InputError("it has no header line with the columns 'camera' and 'time'")
