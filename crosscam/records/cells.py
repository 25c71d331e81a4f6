"""Undo what people and spreadsheets do to a table's cells, where only one reading is possible."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from crosscam.errors import InputError
from crosscam.records.columns import is_text

#: What spreadsheets, data frames and databases write for no value, in any case.
NO_VALUE = r"(?i)^(n/?a|<na>|nan|nat|null|none|\\N|-|#(n/a|div/0!|value!|ref!|name\?|num!|null!))$"
#: Columns that give the time, where `time` is absent or holds only the time of day.
TIME_COLUMNS = ("date", "timestamp", "datetime", "date_time")
_OPTIONAL = (
    "id",
    "embedding",
    "image",
    "track",
    "source",
    "offset_s",
    "box",
    "frame_size",
    "identity",
    "split",
)
_TIME_OF_DAY = r"^(\d\d?[:.]\d\d([^\d.]|\.\d\d([^\d]|$)|$)|\d{4}$|\d{6}$|\d\d? ?[AaPp]\.?[Mm])"


def column_name(header: str) -> str:
    """Return a header as the schema spells it: `Offset (s) ` is `offset_s`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", header).lower()).strip("_")


def tidied(table: pa.Table) -> pa.Table:
    """Return a table with one column of times, and nulls for the marks of no value."""
    if len(set(table.column_names)) < table.num_columns:
        raise InputError("two columns have the same name")
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name in columns.keys() & _OPTIONAL:
        column = columns[name]
        if is_text(column.type):
            column = column.cast(pa.string())
            column = pc.if_else(pc.match_substring_regex(column, NO_VALUE), None, column)
            if name in ("track", "identity"):  # A data frame writes 7.0 once a cell is empty.
                column = pc.replace_substring_regex(column, r"^(-?\d+)\.0$", r"\1")
        elif pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        columns[name] = column
    others = {name: columns.pop(name) for name in TIME_COLUMNS if name in columns}
    if "time" not in columns or columns["time"].null_count == len(table):
        if others:
            columns["time"] = list(others.values())[-1]
    elif "date" in others and not pa.types.is_timestamp(columns["time"].type):
        columns["time"] = _joined(others["date"], columns["time"])
    return pa.table(columns).replace_schema_metadata(table.schema.metadata)


def _joined(dates: pa.ChunkedArray, times: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put the date before each time that is only a time of day."""
    dates = pc.replace_substring_regex(dates.cast(pa.string()), r"[ T]0?0:00(:00(\.0+)?)?$", "")
    times = times.cast(pa.string())
    # Any other small number, such as 0.4167 of a day, is then refused and not read as of 1970.
    partial = pc.match_substring_regex(times, _TIME_OF_DAY + r"|^\d{1,6}([.,]\d+)?$")
    clocks = pc.replace_substring_regex(times, r"^(\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3")
    return pc.if_else(partial, pc.binary_join_element_wise(dates, clocks, " "), times)


def with_known_cameras(table: pa.Table, known: Collection[str]) -> pa.Table:
    """Spell each camera as the site does, where only one of the site's is spelled alike."""
    if "camera" not in table.column_names or not is_text(table["camera"].type):
        return table
    encoded = table["camera"].combine_chunks().dictionary_encode()
    names = [_known_name(name, known) or name for name in encoded.dictionary.to_pylist()]
    column = pa.array(names, pa.string()).take(encoded.indices)
    return table.set_column(table.column_names.index("camera"), "camera", column)


def _known_name(name: str, known: Collection[str]) -> str | None:
    """Return the one known name that is this one, but for case or a closing full stop."""
    if name in known:
        return name
    alike = [each for each in known if _folded(each) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


def refuse_cameras_spelled_alike(names: Iterable[str]) -> None:
    """Refuse `Gate` beside `gate`, which may be one camera or two."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in names:
        alike = spellings[_folded(name)]
        alike.append(name)
        if len(alike) > 1:
            raise InputError(f"{alike[0]!r} and {name!r} may be one camera: spell it in one way")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
