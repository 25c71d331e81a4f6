"""Read sightings from Parquet, CSV, JSON Lines, a folder of crops or a data set's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crosscam.errors import InputError
from crosscam.records import cells
from crosscam.records.cells import column_name
from crosscam.records.columns import is_text
from crosscam.records.datasets import read_dataset
from crosscam.records.digests import row_digests
from crosscam.records.text_tables import JSON_SUFFIXES, RawTable, is_json, read_text_table
from crosscam.records.validation import SPLITS, Checked, Zones, validate
from crosscam.times import infer_day_first, refuse_serial_dates

PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (*PARQUET_SUFFIXES, ".csv", ".tsv", *JSON_SUFFIXES)
MAX_IMAGE_BYTES = 20 * 2**20


def read_table(
    path: Path | str, *, zone: Zones = "UTC", images: bool = False, day_first: bool | None = None
) -> pa.Table:
    """Read every sighting, or raise `InputError` naming the first bad row.

    A repeated row is kept once.

    Args:
        zone: For times that state none.
        images: Whether to load the image files that rows name. Images held as bytes always come.
        day_first: How to read 01/02/2026, if the table's other dates do not settle it.
    """
    reader = TableReader(Path(path), zone=zone, images=images, day_first=day_first)
    with _naming(reader.path):
        tables, dimension = [], None
        for batch in reader.batches(65_536):
            table = batch.strict()
            if "embedding" in table.column_names:
                length = pc.max(pc.list_value_length(table["embedding"])).as_py()
                if dimension and length and length != dimension:
                    raise InputError(f"embeddings have both {dimension} and {length} numbers")
                dimension = dimension or length
            tables.append(table)
        if not sum(map(len, tables)):
            raise InputError("it holds no sightings")
        table = pa.concat_tables(tables)
        named = table["camera"].unique().to_pylist()
        cells.refuse_cameras_spelled_alike(
            n for n in named if isinstance(zone, str) or n not in zone
        )
        return _without_repeats(table)


class TableReader:
    """A table that is checked in batches, so that only one batch's images are in memory.

    Args:
        camera: The camera of rows that name none.
        confined: Refuse image paths that lead out of the table's folder.
    """

    def __init__(
        self,
        path: Path,
        *,
        camera: str | None = None,
        zone: Zones = "UTC",
        images: bool = True,
        day_first: bool | None = None,
        confined: bool = False,
    ) -> None:
        self.path = path
        self._camera, self._zone, self._images, self._confined = camera, zone, images, confined
        self._day_first = day_first
        with _naming(path):
            self._source = self._open()

    def __len__(self) -> int:
        source = self._source
        return len(source.table) if isinstance(source, RawTable) else source.metadata.num_rows

    @property
    def columns(self) -> list[str]:
        """The input's columns."""
        source = self._source
        schema = source.table.schema if isinstance(source, RawTable) else source.schema_arrow
        return [column_name(name) for name in schema.names]

    def batches(self, size: int, splits: Sequence[str] = SPLITS) -> Iterator[Checked]:
        """Yield the input `size` rows at a time, less the rows of splits not in `splits`."""
        unwanted = pa.array([split for split in SPLITS if split not in splits], "string")
        with _naming(self.path):
            for raw in self._raw_batches(size):
                if len(unwanted) and raw.table.column_names.count("split") == 1:
                    split = pc.utf8_lower(raw.table["split"].cast("string"))
                    raw = raw.take(np.flatnonzero(~pc.is_in(split, unwanted).to_numpy()))
                yield self._check(raw)

    def _open(self) -> RawTable | pq.ParquetFile:
        if self.path.is_dir():
            if dataset := read_dataset(self.path):
                return dataset
            self.path = _only_table(self.path)
        if self.path.suffix.lower() in PARQUET_SUFFIXES:
            return pq.ParquetFile(self.path)
        raw = read_text_table(self.path)
        times = raw.table["time"].drop_null().to_pylist()
        if not is_json(self.path):
            refuse_serial_dates(times)
        if self._day_first is None:
            self._day_first = infer_day_first(times)
        return raw

    def _raw_batches(self, size: int) -> Iterator[RawTable]:
        source = self._source
        if isinstance(source, RawTable):
            for start in range(0, len(source.table), size):
                yield source.take(np.arange(start, min(start + size, len(source.table))))
            return
        start = 0
        for batch in source.iter_batches(size):
            table = pa.Table.from_batches([batch])
            table = table.rename_columns([column_name(name) for name in table.column_names])
            names = _row_names(start, len(table))
            table = table.replace_schema_metadata(source.schema_arrow.metadata)
            yield RawTable(cells.tidied(table), names, {})
            start += len(table)

    def _check(self, raw: RawTable) -> Checked:
        if "image" in raw.table.column_names and is_text(raw.table["image"].type):
            raw = self._with_images(raw)
        known = (
            [self._camera] if self._camera else [] if isinstance(self._zone, str) else self._zone
        )
        return validate(
            cells.with_known_cameras(raw.table, known) if known else raw.table,
            camera=self._camera,
            zone=self._zone,
            day_first=self._day_first,
            names=raw.names,
            faults=raw.faults,
        )

    def _with_images(self, raw: RawTable) -> RawTable:
        """Replace image paths with the files' bytes, and call each row by its file."""
        if not self._images:
            return replace(raw, table=raw.table.drop_columns("image"))
        paths = raw.table["image"].to_pylist()
        places = [None] * len(paths) if raw.names is None else raw.names.to_pylist()
        images: list[bytes | None] = [None] * len(paths)
        faults = dict(raw.faults)
        for position, path in enumerate(paths):
            try:
                images[position] = self._read_image(path) if path else None
            except ValueError as error:
                faults.setdefault(position, str(error))
        names = [
            f"{path} ({place})" if path and place else path or place
            for path, place in zip(paths, places, strict=True)
        ]
        table = raw.table.drop_columns("image").append_column("image", pa.array(images, "binary"))
        return RawTable(table, pa.array(names, "string"), faults)

    def _read_image(self, name: str) -> bytes:
        folder = self.path.parent
        path = folder / name.replace("\\", "/")
        if self._confined and not path.resolve().is_relative_to(folder.resolve()):
            raise InputError("the image is outside the table's folder")
        return read_image_file(path)


def read_image_file(path: Path) -> bytes:
    """Return an image file's bytes, or raise `InputError` with the reason alone."""
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES or not path.is_file():
            raise InputError(f"an image must be a file of at most {MAX_IMAGE_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(str(error.strerror)) from None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn any failure to read into one line that starts with the path."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder") from None
    except (InputError, OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"{path}: {reason.removeprefix(f'{path}: ')}") from None


def _row_names(start: int, count: int) -> pa.Array:
    numbers = pa.array(np.arange(start + 1, start + count + 1)).cast("string")
    return pc.binary_join_element_wise("row", numbers, " ")


def _only_table(folder: Path) -> Path:
    tables = [path for path in folder.glob("[!.]*") if path.suffix.lower() in TABLE_SUFFIXES]
    if len(tables) != 1:
        raise InputError(
            f"a folder must be Market-1501, VeRi-776, or crops with one table; it has {len(tables)}"
        )
    return tables[0]


def _without_repeats(table: pa.Table) -> pa.Table:
    if pc.count_distinct(table["id"]).as_py() == len(table):
        return table
    keys = table.select([name for name in ("camera", "id", "split") if name in table.column_names])
    seen: dict[tuple[str, ...], bytes] = {}
    kept = []
    for position, (row, digest) in enumerate(
        zip(keys.to_pylist(), row_digests(table), strict=True)
    ):
        key = tuple(row.values())
        if key not in seen:
            kept.append(position)
        if seen.setdefault(key, digest) != digest:
            raise InputError(
                f"camera {row['camera']!r} has two different rows with id {row['id']!r}"
            )
    return table.take(kept)
