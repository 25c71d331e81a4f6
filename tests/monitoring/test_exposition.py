import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from crosscam.camera.messages import CameraStatus
from crosscam.client.site_models import Condition
from crosscam.cloud.stores.searches import SearchStore
from crosscam.monitoring.events import BrowseEvent, MatchEvent, RoundEvent
from crosscam.monitoring.exposition import exposition
from dashboards import FOLDER


@pytest.fixture
def samples(tmp_path):
    totals = SearchStore(tmp_path).totals
    totals.record(
        [
            RoundEvent(True, 0.03, 3, ["gate", "gate", "removed"], ["yard"], 100, 9000),
            RoundEvent(False, 0.02, 2, ["gate"], [], 50, 3000),
            MatchEvent(round=2, seconds=12.0),
            BrowseEvent(crops=5, bytes_up=15_000),
        ]
    )
    cameras = [
        CameraStatus(
            "gate", True, node="edge", last_arrival=1.0, recording=False, skipped_frames=7
        ),
        CameraStatus("yard", False, node="away"),
    ]
    damage = Condition(kind="damaged", subject="gate", message="")
    page = exposition(totals.snapshot(), cameras, tmp_path, [damage]).decode()
    return {
        (sample.name.removeprefix("crosscam_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def test_browsing_counts_as_traffic_but_not_as_a_round(samples):
    assert samples["searches_total",] == 1
    assert samples["rounds_total",] == 2
    assert samples["uploaded_crops_total",] == 9
    assert samples["search_bytes_total", "up"] == 27_000
    assert samples["camera_uploaded_crops_total", "gate"] == 3


def test_a_camera_that_is_down_reports_no_false_zeros_and_a_removed_one_nothing(samples):
    assert {key: value for key, value in samples.items() if {"yard", "away"} & set(key)} == {
        ("camera_up", "yard", "away"): 0,
        ("camera_uploaded_crops_total", "yard"): 0,
        ("camera_missed_rounds_total", "yard"): 1,
    }
    assert not any("removed" in key for key in samples)


def test_a_source_s_trouble_and_the_disk_of_a_head_with_no_camera_are_reported(samples):
    assert samples["camera_recording", "gate"] == 0
    assert samples["camera_skipped_frames_total", "gate"] == 7
    assert samples["node_disk_size_bytes", "head"] > 0


def test_alerts_use_only_metrics_that_exist(samples):
    (group,) = yaml.safe_load((FOLDER / "prometheus" / "alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"crosscam_(\w+)", rule["expr"])}
    assert len(used) >= 6
    assert used <= {key[0] for key in samples}


def test_a_camera_s_name_stays_text(tmp_path):
    names = ["../x", "<b>", "=1+1", "Tor Süd", 'a"} 1 #', "back\\slash"]
    cameras = [CameraStatus(name, True) for name in names]
    page = exposition(SearchStore(tmp_path).totals.snapshot(), cameras, tmp_path).decode()
    (up,) = (f for f in text_string_to_metric_families(page) if f.name == "crosscam_camera_up")
    assert [sample.labels["camera"] for sample in up.samples] == names
