"""Read a tracker's boxes from MOTChallenge text, as programs and spreadsheets write it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.numerals import has_decimal_commas, parse_number
from crosscam.records.cells import NO_VALUE, column_name

FIELDS = ("frame", "id", "left", "top", "width", "height", "confidence")
_HEADERS = {
    "frame": r"frame(_?(id|no|num|number|idx|index))?",
    "id": r"((track|tracker|object|obj|target)_?)?id|track",
    "left": r"(bb(ox)?_)?(left|x|x1|x_?min)",
    "top": r"(bb(ox)?_)?(top|y|y1|y_?min)",
    "width": r"(bb(ox)?_)?(width|w)",
    "height": r"(bb(ox)?_)?(height|h)",
    "right": r"(bb(ox)?_)?(right|x2|x_?max)",
    "bottom": r"(bb(ox)?_)?(bottom|y2|y_?max)",
    "centre x": r"cx|xc|x_?cent(er|re)|cent(er|re)_?x",
    "centre y": r"cy|yc|y_?cent(er|re)|cent(er|re)_?y",
    "confidence": r"conf|confidence|score",
}
_BOXES = (FIELDS[2:6], ("left", "top", "right", "bottom"), ("centre x", "centre y", *FIELDS[4:6]))
_DELIMITERS = "\t;,| "
_MOST_TITLE_LINES = 50
#: A tracker looks at one frame in so many, at the least.
_LONGEST_STRIDE = 30
_STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\.?\d[\d.,' eE+-]*$")


@dataclass(frozen=True)
class Tracks:
    """One row for each box.

    Attributes:
        frames: Counted from 1.
        boxes: (n, 4): left, top, right, bottom.
        form_stated: Whether a header said what the four numbers of a box are.
    """

    frames: NDArray[np.int64]
    ids: NDArray[np.int64]
    boxes: NDArray[np.float64]
    form_stated: bool


def read_tracks(path: Path) -> Tracks:
    """Read a file whole, or raise `InputError` with the line and the cause."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _tracks(list(_lines(file)))
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text: save it as UTF-8") from None
    except (OSError, InputError, csv.Error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _lines(file: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(file, start=1):
        line = line.strip(" \n")
        if not re.search(r"\w", line) or line.startswith("```"):
            continue
        splits = (next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in _DELIMITERS)
        cells = next((cells for cells in splits if _is_split(cells)), None) or line.split(",")
        cells = [cell.strip() for cell in cells]
        if "." not in line and line.count(",") + 1 == len(cells) > 10 and "-1" not in cells[7:10]:
            raise InputError(f"line {number} seems to have decimal commas between commas")
        yield number, cells


def _is_split(cells: list[str]) -> bool:
    return len(cells) >= 6 and not re.search(r"\d[, ]+\d", cells[0])


def _tracks(lines: list[tuple[int, list[str]]]) -> Tracks:
    is_data = [bool(re.match(r"[-+]?\d[\d.,eE+]*$", cells[0])) for _, cells in lines]
    header = next((n for n in range(len(lines))[:_MOST_TITLE_LINES] if _named(lines[n][1])), None)
    first = next((n for n, data in enumerate(is_data) if data), len(lines))
    body = lines[min(first, _MOST_TITLE_LINES) if header is None else header + 1 :]
    if header is None and first and _is_a_damaged_row(lines[first - 1][1]):
        body = lines[first - 1 :]
    body = [line for line in body if not line[1][0].startswith("#") and not _named(line[1])]
    if not body:
        raise InputError(f"it holds no lines of the numbers {', '.join(FIELDS[:6])}")
    places = _unnamed_places(body) if header is None else _named(lines[header][1])
    form = next((form for form in _BOXES if places.keys() >= {"frame", "id", *form}), None)
    if form is None:
        raise InputError(f"its header must name the columns {', '.join(FIELDS[:6])}")
    decimal_comma = has_decimal_commas(cell for _, cells in body for cell in cells)
    rows = np.array([_row(*line, places, form, decimal_comma) for line in body])
    rows[:, 0] += _counts_from_zero(rows[:, 0])
    rows = rows[rows[:, 6] != 0]
    if not len(rows):
        raise InputError("every line has a confidence of 0, which marks a line to ignore")
    boxes = rows[:, 2:6]
    if "centre x" in form:
        boxes[:, :2] -= boxes[:, 2:] / 2
    if "width" in form:
        boxes[:, 2:] += boxes[:, :2]
    if boxes.max() < 2:
        raise InputError("its boxes are fractions of the frame: give them in pixels")
    return Tracks(rows[:, 0].astype(int), rows[:, 1].astype(int), boxes, header is not None)


def _counts_from_zero(frames: np.ndarray) -> bool:
    """A stray frame 0, which no other follows soon, must not move all the others."""
    first, *later = np.unique(frames)[:2].tolist()
    return first == 0 and all(frame <= _LONGEST_STRIDE for frame in later)


def _is_a_damaged_row(cells: list[str]) -> bool:
    return sum(bool(_STARTS_AS_NUMBER.match(cell)) for cell in cells) >= 4


def _named(cells: list[str]) -> dict[str, int]:
    """Return where a header has each field, or nothing if this is no header."""
    places: dict[str, int] = {}
    for place, cell in enumerate(cells if any(map(str.isalpha, "".join(cells[:2]))) else ()):
        for field, spellings in _HEADERS.items():
            if re.fullmatch(spellings, column_name(cell)):
                places.setdefault(field, place)
    return places if len(places) >= 3 else {}


def _unnamed_places(body: list[tuple[int, list[str]]]) -> dict[str, int]:
    """Take the columns in their usual order, passing over those that hold labels."""

    def is_label(place: int) -> bool:
        cells = [cells[place] for _, cells in body if place < len(cells)]
        return bool(cells) and all(c[:1].isalpha() and not re.match(NO_VALUE, c) for c in cells)

    numeric = (place for place in range(2 * len(FIELDS)) if not is_label(place))
    places = dict(zip(FIELDS, numeric, strict=False))
    if places.get("confidence", 0) > places.get("height", 0) + 1:
        del places["confidence"]
    return places


def _row(
    number: int, cells: list[str], places: dict[str, int], form: tuple[str, ...], comma: bool
) -> list[float]:
    """Return the frame, the id, the box's four numbers and the confidence."""
    values = []
    for field in ("frame", "id", *form, "confidence"):
        cell = "".join(cells[places[field] : places[field] + 1]) if field in places else ""
        try:
            if field == "confidence" and not _STARTS_AS_NUMBER.match(cell):
                values.append(1.0)
            elif not cell:
                raise InputError(f"{field} is empty: it needs the numbers {', '.join(FIELDS[:6])}")
            else:
                values.append(parse_number(cell, field, comma))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    frame, track = values[:2]
    if track < 0:
        raise InputError(f"line {number} has no track id: give a tracker's output, not detections")
    if frame < 0 or frame % 1 or track % 1 or max(map(abs, values)) > 1e15:
        raise InputError(f"line {number}: frame and id must be whole numbers from 0")
    return values
