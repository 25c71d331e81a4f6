import runpy

import numpy as np
import pytest

from benchmarks.footage_scores import Truth


@pytest.mark.parametrize(("name", "rate"), [("PETS09-S2L1", 7), ("MOT16-09", 30)])
def test_scores_equal_the_independent_scorers(shared, name, rate):
    truth, random = Truth.read(shared / "video" / f"{name}.txt", rate), np.random.default_rng(0)
    sightings = [
        {
            "offset_s": (frame - 1) / rate,
            "box": random.normal([left, top, left + width, top + height], width / 7).tolist(),
            "track": f"{identity // 2}-{frame // 100}",
        }
        for frame, identity, left, top, width, height in random.choice(truth.rows[:, :6], 80)
    ]
    ours = truth.score(sightings)
    assert 0 < ours.mixed_tracks < ours.found < ours.people < ours.on_a_person < ours.crops
    theirs = runpy.run_path(shared / "score_footage.py")["score"]
    assert ours._asdict() == theirs(sightings, truth.rows, rate)
