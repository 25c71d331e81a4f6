"""Writing a Parquet file piece by piece."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cluster.commands._output import progress


def write_parquet(tables: Iterable[pa.Table], path: Path) -> int:
    """Write one or more tables as they come, and return the count of rows.

    The file takes its name only once it is whole.
    """
    partial = path.with_name(f"{path.name}.partial")
    pieces = iter(tables)
    table = next(pieces)
    try:
        with pq.ParquetWriter(partial, table.schema, compression="zstd") as writer:
            rows = 0
            while table is not None:
                writer.write_table(table)
                rows += len(table)
                table = next(pieces, None)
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
