"""The crowd videos taken as streams, whose first crops are stored while people are in view."""

import math
from pathlib import Path
from typing import Any

from benchmarks.footage_scores import Truth
from crosscam.ingest.choosing import CropChooser
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.filming import with_stills
from crosscam.ingest.live_choosing import LiveChooser
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import Video

CHOOSERS = {"A stream": LiveChooser, "A file": CropChooser}


def sightings_by_chooser(path: Path, models: Path) -> tuple[dict[str, list[dict[str, Any]]], int]:
    """Detect once. Return each chooser's sightings, with `given_s`, and the frame's width."""
    config = DetectorConfig(folder=models)
    finder = TrackingFinder(load_detector(config), config)
    choosers = {name: chooser(config) for name, chooser in CHOOSERS.items()}
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in choosers}

    def note(name: str, crops: list[Cut]) -> None:
        rows[name] += [vars(crop) | {"given_s": frame.offset_s} for crop in crops]

    with Video.open_file(path) as video:
        for frame, _ in with_stills(video.frames(doze=True), config.frames_per_s, False):
            seen = finder.find(frame)
            for name, chooser in choosers.items():
                note(name, chooser.add(frame, seen))
        last = finder.finish()
        for name, chooser in choosers.items():
            note(name, chooser.finish(last))
        return rows, frame.size[0]


def waits_s(truth: Truth, sightings: list[dict[str, Any]], width: int) -> list[float]:
    """Return the footage's seconds from each person's being fully in view to their first crop."""
    given_s: dict[int | None, float] = {}
    for each in sightings:
        given_s.setdefault(truth.who(each["offset_s"], each["box"]), each["given_s"])
    return [given_s.get(who, math.inf) - at_s for who, at_s in truth.fully_in_view(width).items()]
