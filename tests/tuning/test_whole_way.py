"""A tiny model is tuned on simulated crops, and a site is switched to it and back."""

import json
import shutil

import numpy as np
import pyarrow.compute as pc
import pytest
import torch

from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.errors import InputError
from crosscam.images import decode_image
from crosscam.records.schema import rows_by_camera
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from crosscam.tuning.checkpoint import checkpoint_of, read_checkpoint
from crosscam.tuning.run import Run
from crosscam.tuning.settings import Settings
from tests.camera.rows import on_disk
from tests.local_site import LocalSite
from tests.tuning.tiny import SIZE, tiny_backbone, walkers
from tests.waiting import wait_until

pytestmark = pytest.mark.journey


def stored(site):
    """Return each sighting's crop and embedding."""
    contents = {}
    for name in site.cameras:
        camera = site.camera(name)
        for each in camera.fetch(camera.gallery.sample(10_000)["id"].to_pylist()):
            contents[name, each.crop.id] = each.crop.time, each.crop.image, each.embedding.tobytes()
    return contents


def test_a_site_is_tuned_switched_and_switched_back(crosscam, command, monkeypatch, tmp_path):
    table, folder, out = walkers(), SiteFolder(tmp_path / "site"), tmp_path / "site.tuned"
    backbone = tiny_backbone(tmp_path / "tiny.onnx").model_dump(mode="json", exclude_none=True)
    groups = rows_by_camera(table)
    settings = {"backbone": backbone, "retention": "30 days", "fitting": {"settle_s": 0.1}}
    create_site(folder, settings | {"cameras": {name: {} for name in groups}})
    tune = ("tune", "--site", folder.path, "--out", out, "--passes", 3, "--json")
    with LocalSite(folder, None) as site:
        for name, rows in groups.items():
            site.admin.add_sightings(name, table.take(rows).drop_columns("identity"))
        first_model = site.admin.fit().model.version

        # A run is abandoned after its first epoch. Then a sighting is erased while the next runs.
        erased, guess_again = table.slice(7, 1).to_pylist()[0], Run._guess_again
        monkeypatch.setattr(Run, "_guess_again", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            command(site, *tune)
        left = read_checkpoint(checkpoint_of(out), site.cloud.models.backbone.fingerprint)
        assert 0 < left.done < 1

        def erase_first(self):
            ref = {"camera": erased["camera"], "id": erased["id"]}
            site.admin.erase(EraseRequest(sightings=[ref], reason="asked"))
            return guess_again(self)

        monkeypatch.setattr(Run, "_guess_again", erase_first)
        printed = command(site, *tune)
        outcome = json.JSONDecoder().raw_decode(printed)[0]
        assert f"Resuming, with {left.done:.0%}" in printed
        assert outcome["check"]["tuned"] > outcome["check"]["original"] + 0.03
        assert outcome["crops"] == len(table) - 1
        assert 3 <= outcome["passes"] < 3.2
        assert not checkpoint_of(out).exists()
        assert not on_disk(tmp_path, [erased["image"]])
        before = stored(site)

    assert "2,399 embedded" in crosscam("reindex", folder.path, "--backbone", out)
    out.unlink()
    crosscam("backup", folder.path, tmp_path / "backup")
    shutil.rmtree(folder.path)
    folder = SiteFolder(tmp_path / "elsewhere")
    crosscam("restore", tmp_path / "backup", folder.path)
    with LocalSite(folder, None) as site:
        assert site.admin.site().model is None
        model = wait_until(lambda: site.cloud.fitter.step() or site.admin.site().model)
        assert model.fingerprint == outcome["fingerprint"]
        # It checks itself on the few objects that tuning held out, too few to calibrate on.
        assert 20 <= model.check.objects < 40
        assert not model.calibrated
        photo = table.slice(100, 1).to_pylist()[0]
        results = site.admin.search(SearchRequest(image=photo["image"])).results[:5]
        same = table.filter(pc.field("identity") == photo["identity"])["id"].to_pylist()
        assert {result.id for result in results} <= set(same)

    assert "2,399 embedded" in crosscam("reindex", folder.path, "--undo")
    assert " 0 embedded" in crosscam("reindex", folder.path, "--undo")
    with LocalSite(folder, None) as site:
        assert stored(site) == before
        assert site.admin.site().model.version == first_model


def test_a_torch_program_stays_one_and_a_worse_result_is_declined(monkeypatch, tmp_path):
    torch.manual_seed(0)

    class Flat(torch.nn.Module):
        def forward(self, x):
            return x.reshape(x.size(0), -1)

    layers = torch.nn.Sequential(
        *(torch.nn.Conv2d(3, 16, 3, 2, 1), torch.nn.BatchNorm2d(16), torch.nn.ReLU()),
        *(Flat(), torch.nn.Linear(512, 48)),
    )
    program = torch.export.export(layers.eval(), (torch.zeros(32, 3, 16, 8),))
    torch.export.save(program, tmp_path / "tiny.pt2")
    settings = BackboneConfig(kind="torch", path=tmp_path / "tiny.pt2", preprocessing=SIZE)
    table, out, brief = walkers(), tmp_path / "better.tuned", Settings(passes=2)
    assert Run(load_backbone(settings), out, brief).tune(table).check.passed

    tuned = load_backbone(BackboneConfig.parse(str(out)))
    assert tuned.about.runs_on == "torch"
    assert 0.5 < tuned.familiar(table).mean() < 0.9
    crops = [decode_image(each) for each in table["image"][:3].to_pylist()]
    np.testing.assert_allclose(tuned.embed(crops[:1]), tuned.embed(crops)[:1], atol=1e-5)

    with pytest.raises(InputError, match="no time to train"):
        Run(tuned, tmp_path / "x.tuned", Settings(budget_s=0.01)).tune(table)
    monkeypatch.setattr("crosscam.tuning.run.rate", lambda _: 300)
    outcome = Run(tuned, tmp_path / "worse.tuned", Settings(passes=0.1)).tune(table)
    assert not outcome.check.passed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["better.tuned", "tiny.pt2"]
