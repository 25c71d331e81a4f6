"""Crops that come as single files, with their times in their names."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from crosscam.errors import InputError
from crosscam.name_times import time_in_name
from crosscam.records.columns import printable
from crosscam.records.tables import read_image_file
from crosscam.records.validation import Checked, validate

NO_TIME = "its time is unknown: put it in the name, as in 2026-06-01_08-00-00"


def read_crop_files(
    paths: Sequence[Path],
    camera: str,
    zone: str,
    time_s: float | None = None,
    day_first: bool | None = None,
) -> Checked:
    """Return one sighting for each file. `time_s` overrides the names' times."""
    times: list[float | None] = [None] * len(paths)
    images: list[bytes | None] = [None] * len(paths)
    faults = {}
    for position, path in enumerate(paths):
        try:
            times[position] = time_in_name(path, zone, day_first) if time_s is None else time_s
            if times[position] is None:
                raise InputError(NO_TIME)
            images[position] = read_image_file(path)
        except InputError as error:
            faults[position] = str(error)
    names = pa.array([printable(path.name) for path in paths], pa.string())
    table = pa.table({"time": times, "image": images, "source": names})
    return validate(table, camera=camera, names=names, faults=faults)
