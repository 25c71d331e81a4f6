"""A follow on a site that runs on Ray, while each of its processes is killed in turn."""

import pytest

from benchmarks.site_under_load import processes
from cluster.launch import launched
from crosscam import site_file
from crosscam.client.client import Client
from tests.followed import Followed
from tests.waiting import wait_until


@pytest.mark.journey
@pytest.mark.timeout(180)
def test_each_alert_reaches_a_listener_once_whatever_is_killed(open_local):
    with open_local() as local:
        followed, camera = Followed(local), local.cameras[1]
        first, *visits = (followed.rows(camera, delay_s) for delay_s in (100, 130, 160, 190))
    site_file.set_section(local.folder, "cameras_per_actor", len(local.cameras))
    with launched(local.folder) as site, Client(site.url, site.token, retries=20) as client:
        alerts = client.listen(followed.id)

        def store(rows):
            client.add_sightings(camera, rows)
            return rows["id"][0].as_py()

        name = store(first)
        assert next(alerts).result.id == name
        for kind, rows in zip(("cloud", "camera", "replica"), visits, strict=True):
            (process,) = wait_until(lambda kind=kind: processes(site)[kind])
            process.kill()
            name = store(rows)
            assert next(alerts).result.id == name, kind
        client.end_follow(followed.id)
        assert list(alerts) == []
