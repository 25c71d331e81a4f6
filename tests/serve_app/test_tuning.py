import numpy as np
import pyarrow as pa
import pytest

from crosscam.client.site_models import EraseRequest
from crosscam.client.tuning_models import SightingIds, TuningSample
from crosscam.errors import TooLargeError, UnavailableError
from crosscam.images import decode_image, encode_jpeg
from crosscam.records.provenance import backbone_of
from crosscam.tuning.sources import still_stored, with_crops
from tests.camera.rows import on_disk


def totals(local):
    families = local.stores.searches.totals.snapshot().families
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_a_sample_is_bounded_counted_audited_and_not_kept(local, monkeypatch):
    monkeypatch.setattr("crosscam.tuning.sources.MOST_CROPS_A_CALL", 70)
    sample = local.admin.tuning_sample(TuningSample(limit=200))
    table = with_crops(local.admin, sample, lambda _: None)
    assert 140 < len(table) == len(sample) <= 200
    assert backbone_of(table) == "colour@1"
    for row in table.to_pylist()[::40]:
        assert local.network.get(row["camera"], row["id"]).crop.image == row["image"]

    images, counted = table["image"].to_pylist(), totals(local)
    assert counted["crosscam_uploaded_crops_total",] == len(table)
    assert counted["crosscam_search_bytes_total", "up"] == sum(map(len, images))
    assert counted["crosscam_fit_bytes_total",] > len(table) * 1024
    drawn, *taken = local.stores.audit.entries()[-4:]
    assert (drawn.action, drawn.details["sightings"]) == ("draw tuning sample", len(table))
    assert sum(sum(entry.details["crops"].values()) for entry in taken) == len(table)
    assert not on_disk(local.folder.cloud_dir, images[:20])

    with pytest.raises(TooLargeError):
        local.admin.tuning_crops(SightingIds(ids={"any": ["x"] * 501}))


def test_what_is_erased_or_out_of_reach_leaves_a_run(local):
    sample = local.admin.tuning_sample(TuningSample())
    first, last = (sample.take([row]).select(["camera", "id"]).to_pylist()[0] for row in (0, 299))
    local.admin.erase(EraseRequest(sightings=[first], reason="asked"))
    assert np.flatnonzero(~still_stored(local.admin, sample)).tolist() == [0]

    away = local.hosts.roster.host_of[last["camera"]]
    local.offline.add(away)
    assert local.admin.erase(EraseRequest(sightings=[last], reason="asked")).pending
    assert not still_stored(local.admin, sample)[299]
    local.offline.remove(away)
    with pytest.raises(UnavailableError, match="being erased"):
        with_crops(local.admin, sample, lambda _: None)
    local.housekeeper.tick()
    assert len(with_crops(local.admin, sample, lambda _: None)) == 298


def test_a_large_crop_is_shrunk_at_its_camera(local):
    pixels = np.random.default_rng(0).integers(256, size=(900, 300, 3), dtype=np.uint8)
    row = {"id": ["large"], "time": [1.8e9], "image": [encode_jpeg(pixels)]}
    local.admin.add_sightings(local.cameras[0], pa.table(row))
    wanted = SightingIds(ids={local.cameras[0]: ["large", "none"], "no such camera": ["large"]})
    (image,) = local.admin.tuning_crops(wanted)["image"].to_pylist()
    assert decode_image(image).shape == (384, 128, 3)
