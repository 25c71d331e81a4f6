"""Group one video's sightings into visits as its camera would, with a site model and without."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from crosscam import fit, read_table
from crosscam.arrays import unit
from crosscam.gallery.appearance import Appearance
from crosscam.gallery.visits import link, resolve, track_codes


def market_appearance(table: Path) -> Appearance:
    """A few minutes of video are too little to fit on, so Market-1501's training rows stand in."""
    rows = read_table(table).filter(pc.field("split") == "train")
    return fit(rows, without=["movement"], probabilities=False).appearance


def visits(
    sightings: list[dict[str, Any]], vectors: np.ndarray, appearance: Appearance | None
) -> list[int]:
    """Return each sighting's visit. The camera's mean is that of its own sightings."""
    times = np.array([each["offset_s"] for each in sightings])
    order, looks, threshold = np.argsort(times, kind="stable"), None, 1.0
    if appearance:
        looks = unit((vectors - vectors.mean(axis=0)) @ appearance.projection)[order]
        threshold = appearance.visit_threshold
    tracks = track_codes([each["track"] for each in sightings], len(sightings))
    firsts = np.empty(len(times), np.int32)
    resolve(firsts, link(times[order], tracks[order], looks, threshold))
    return firsts[np.argsort(order)].tolist()
