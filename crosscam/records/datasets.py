"""Read the Market-1501 and VeRi-776 folders as they are shipped."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from crosscam.errors import InputError
from crosscam.records.schema import time_column
from crosscam.records.text_tables import RawTable

#: Neither data set has dates, so frames count from this arbitrary start.
START_S = datetime(2026, 6, 1, 8, tzinfo=UTC).timestamp()
FRAMES_PER_S = 25
_JUNK, _DISTRACTOR = "-1", "0000"


@dataclass(frozen=True)
class _Layout:
    splits: dict[str, str]
    file_name: re.Pattern[str]


_LAYOUTS = (
    _Layout(
        {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"},
        re.compile(r"(?P<identity>-1|\d+)_(?P<camera>c\d+)s(?P<sequence>\d+)_(?P<frame>\d+)_\d+"),
    ),
    _Layout(
        {"image_train": "train", "image_query": "query", "image_test": "gallery"},
        re.compile(r"(?P<identity>\d+)_(?P<camera>c\d+)(?P<sequence>)_(?P<frame>\d+)_\d+"),
    ),
)


def read_dataset(folder: Path) -> RawTable | None:
    """Read a data set's folder, or one split's folder in it; None if it is neither.

    `image` holds paths. An id is the split and the file's name, as in `query-0001_c1s1_001051_00`.
    """
    folder = folder.absolute()
    for layout in _LAYOUTS:
        if any((folder / name).is_dir() for name in layout.splits):
            return _read(folder, layout, only=None)
        if folder.name in layout.splits:
            return _read(folder.parent, layout, only=layout.splits[folder.name])
    return None


def _read(root: Path, layout: _Layout, only: str | None) -> RawTable | None:
    files, misnamed = [], []
    for name, split in layout.splits.items():
        for path in sorted((root / name).glob("[!.]*.[jJ][pP][gG]")):
            if match := layout.file_name.match(path.name):
                files.append((path, split, match))
            elif only in (None, split):
                misnamed.append(path)
    if not files:
        return None
    if misnamed:
        raise InputError(f"{misnamed[0].name} is not named like the data set's other images")
    starts = _sequence_starts([match for _, _, match in files])
    files = [file for file in files if file[2]["identity"] != _JUNK and only in (None, file[1])]
    matches = [match for _, _, match in files]
    frames = np.array([starts[_sequence(match)] + int(match["frame"]) for match in matches])
    identities = [match["identity"] for match in matches]
    table = pa.table(
        {
            "id": [f"{split}-{match[0]}" for _, split, match in files],
            "camera": [match["camera"] for match in matches],
            "time": time_column(START_S + frames / FRAMES_PER_S),
            "image": [str(path) for path, _, _ in files],
            "identity": [None if name == _DISTRACTOR else name for name in identities],
            "split": [split for _, split, _ in files],
        }
    )
    return RawTable(table.sort_by([("time", "ascending"), ("id", "ascending")]), None, {})


def _sequence(match: re.Match[str]) -> tuple[str, int]:
    return match["camera"], int(match["sequence"] or 0)


def _sequence_starts(matches: list[re.Match[str]]) -> dict[tuple[str, int], int]:
    """Frame numbers restart in each sequence, so each starts where its camera's last one ended."""
    lengths: dict[tuple[str, int], int] = {}
    for match in matches:
        lengths[_sequence(match)] = max(lengths.get(_sequence(match), 0), int(match["frame"]))
    starts = {}
    elapsed: dict[str, int] = {}
    for (camera, sequence), length in sorted(lengths.items()):
        starts[camera, sequence] = elapsed.get(camera, 0)
        elapsed[camera] = starts[camera, sequence] + length
    return starts
