"""Writing a Parquet file piece by piece."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cluster.commands._output import progress
from crosscam.errors import InputError

_GROUP_BYTES = 64 * 2**20


def write_parquet(tables: Iterable[pa.Table], path: Path) -> int:
    """Write one or more tables as they come, and return the count of rows.

    The file takes its name only once it is whole.
    """
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    partial = path.with_name(f"{path.name}.partial")
    groups = _grouped(tables)
    first, rows = next(groups), 0
    try:
        with pq.ParquetWriter(partial, first.schema, compression="zstd") as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                rows += len(group)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return rows


def tracked(tables: Iterable[pa.Table], description: str, total: int) -> Iterator[pa.Table]:
    """Pass `total` tables through, showing progress."""
    with progress(description, total) as advance:
        for table in tables:
            yield table
            advance(1)


def _grouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        size += table.nbytes
        if size >= _GROUP_BYTES:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
