"""Where a run's crops come from: a table, a folder, or a running site."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crosscam.backbones.tuned import marks
from crosscam.client.tuning import TuningCalls
from crosscam.client.tuning_models import MOST_CROPS_A_CALL, SightingIds
from crosscam.errors import InputError, TooLargeError
from crosscam.ingest.crop_files import read_crop_files
from crosscam.ingest.folders import files_under, is_image, is_table
from crosscam.records.datasets import read_dataset
from crosscam.records.schema import rows_by_camera
from crosscam.records.tables import TableReader, read_table
from crosscam.tuning.crops import Advance

#: A table or a folder is read whole, with its images.
MOST_READ = 200_000


def read_crops(path: Path, zone: str, limit: int) -> pa.Table:
    """Return the latest `limit` sightings that have a crop.

    Of a table with splits, they are its train rows or, if it has none, its gallery's.
    """
    if path.is_dir() and not any(map(is_table, path.iterdir())) and not read_dataset(path):
        table = _read_folders(path, zone)
    else:
        _require_few(path, len(TableReader(path, zone=zone)))
        table = read_table(path, zone=zone, images=True)
    if "split" in table.column_names and table["split"].null_count < len(table):
        split = "train" if "train" in table["split"].unique().to_pylist() else "gallery"
        table = table.filter(pc.equal(table["split"], split))
    if "image" not in table.column_names or table["image"].null_count == len(table):
        raise InputError(f"{path} has no crops to tune on")
    table = table.filter(table["image"].is_valid()).sort_by("time")
    return table.slice(max(len(table) - limit, 0))


def with_crops(site: TuningCalls, sample: pa.Table, advance: Advance) -> pa.Table:
    """Return those rows of a site's sample for which it sends a crop, with that as `image`."""
    parts = []
    for start in range(0, len(sample), MOST_CROPS_A_CALL):
        rows = sample.slice(start, MOST_CROPS_A_CALL)
        crops = site.tuning_crops(_ids(rows))
        places = pc.index_in(pa.array(marks(rows)), pa.array(marks(crops)))
        parts.append(rows.append_column("image", crops["image"].take(places)))
        advance(len(rows))
    table = pa.concat_tables(parts)
    if table["image"].null_count == len(table):
        raise InputError("the site's sightings have no crops to tune on")
    return table.filter(table["image"].is_valid())


def still_stored(site: TuningCalls, table: pa.Table) -> NDArray[np.bool_]:
    """Return which rows are neither erased nor expired, nor on a camera that cannot say."""
    remaining, kept = site.still_stored(_ids(table)).ids, np.zeros(len(table), bool)
    for camera, rows in rows_by_camera(table).items():
        there = pa.array(remaining.get(camera, []), pa.string())
        kept[rows] = pc.is_in(table["id"].take(rows), there).to_numpy()
    return kept


def _ids(table: pa.Table) -> SightingIds:
    groups = rows_by_camera(table).items()
    return SightingIds(ids={name: table["id"].take(rows).to_pylist() for name, rows in groups})


def _read_folders(root: Path, zone: str) -> pa.Table:
    """Each folder in `root` is a camera, and each image in or under it has its time in its name."""
    cameras: dict[str, Sequence[Path]] = {
        folder.name: images
        for folder in sorted(root.glob("[!.]*/"))
        if (images := list(filter(is_image, files_under(folder))))
    }
    if len(cameras) < 2:
        raise InputError(
            f"{root} must hold a table that names its crops, or a folder of crops for each camera"
        )
    _require_few(root, sum(map(len, cameras.values())))
    tables = []
    for camera, paths in cameras.items():
        try:
            tables.append(read_crop_files(paths, camera, zone).strict())
        except InputError as error:
            raise InputError(f"{root / camera}: {error}") from None
    return pa.concat_tables(tables)


def _require_few(path: Path, count: int) -> None:
    if count > MOST_READ:
        raise TooLargeError(
            f"{path} has {count:,} sightings, and tuning reads {MOST_READ:,} at most"
        )
