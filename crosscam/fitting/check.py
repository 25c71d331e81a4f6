"""Whether a new site model deserves to go live."""

import numpy as np

from crosscam.fitting.sample import Sample, SampleGallery
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.query import Query, Ref
from crosscam.site_model import Check, SiteModel

_SEARCHES = 300
_FEWEST_OBJECTS = 20
_DEPTH = 48


def check(
    model: SiteModel,
    current: SiteModel | None,
    sample: Sample,
    galleries: list[SampleGallery],
    objects: np.ndarray,
    held_out: np.ndarray,
    rng: np.random.Generator,
) -> Check:
    """Search for the objects of the `held_out` rows with each model, and with none."""
    seen = np.unique(np.column_stack([objects, sample.cameras])[held_out], axis=0)[:, 0]
    travellers = np.flatnonzero(np.bincount(seen) > 1)
    rows = rng.permutation(np.flatnonzero(np.isin(objects, travellers)))[:_SEARCHES].tolist()

    def precision(rival: SiteModel | None) -> float:
        cameras = LocalCameras(dict(zip(sample.names, galleries, strict=True)), rival)
        total = 0.0
        for row in rows:
            camera = sample.cameras[row]
            query = Query(source=Ref(sample.names[camera], row), budget=_DEPTH)
            sent = Search.start(query, cameras, rival).advance(1).keys
            matches = (objects == objects[row]) & (sample.cameras != camera)
            places = np.flatnonzero(matches[sent[sample.cameras[sent] != camera]]) + 1
            total += (np.arange(1, len(places) + 1) / places).sum() / min(matches.sum(), _DEPTH)
        return total / max(len(rows), 1)

    score, appearance = precision(model), precision(None)
    rival = precision(current) if current else None
    passed, reason = False, "It finds held-out objects better than what is in use."
    if len(travellers) < _FEWEST_OBJECTS:
        reason = "Too few objects were seen on two cameras to check it."
    elif score <= appearance:
        reason = "It finds held-out objects no better than appearance alone does."
    elif rival is not None and score <= rival:
        reason = "It finds held-out objects no better than the current model does."
    else:
        passed = True
    return Check(
        passed=passed,
        reason=reason,
        objects=len(travellers),
        score=score,
        appearance=appearance,
        current=rival,
    )
