"""A site on Ray, with the default settings, that nobody tells to fit."""

import re
import time
from contextlib import suppress

import psutil
import pyarrow.compute as pc
import pytest

from cluster.launch import launched
from crosscam.client.models import SearchRequest
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.camera.rows import opened
from tests.streets import streets
from tests.waiting import wait_until


@pytest.mark.journey
def test_a_site_fits_itself_at_low_priority_while_its_rounds_go_on(crosscam, tmp_path, monkeypatch):
    folder, world = SiteFolder(tmp_path / "site"), streets(8)
    rows, cameras = world.train.drop_columns("identity"), world.train["camera"].unique().to_pylist()
    settings = {"retention": "forever", "backbone": "precomputed:128", "cameras_per_actor": 8}
    create_site(folder, settings | {"cameras": {name: {} for name in cameras}})
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() - 20)  # Less to wait for ingest.
        for name in cameras:
            with opened(folder, name) as camera:
                camera.add(rows.filter(pc.field("camera") == name))
    request = SearchRequest(embedding=rows["embedding"][0].as_py(), budget=3)
    niceness = set()

    with launched(folder) as site, site.client() as client:

        def fitted():
            reply = client.search(request)
            client.close_search(reply.search_id)
            assert (reply.missing, len(reply.results)) == ([], 3)
            for process in psutil.Process(site.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    niceness.add(process.nice())
            return client.site().model

        model = wait_until(fitted, timeout_s=120, every_s=0.5)
        assert (model.sightings, model.labelled, model.check.passed) == (len(rows), False, True)
        assert max(niceness) == 19

        where = ["--site", folder.path]
        assert re.search(r"model is \d+ s old.*\nCheck: passed", crosscam("status", *where))
        crosscam("model", "drop", *where)
        assert "paused by an admin" in crosscam("status", *where)
        assert model.version in crosscam("model", "put-back", *where)
        assert "fits itself again" in crosscam("model", "resume", *where)
