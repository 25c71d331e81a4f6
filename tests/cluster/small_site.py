"""Steps of the tests that run the `folder` site without Ray."""

from contextlib import contextmanager
from datetime import UTC, datetime

from crosscam import site_file
from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from tests.camera.rows import START
from tests.local_site import LocalSite

DAY_S = 86_400


@contextmanager
def started(folder, **layout):
    """Run the site, once it has passed on its erasures."""
    with LocalSite(folder, truth=None, **layout) as site:
        site.housekeeper.deliver_erasures()
        yield site


def stored(site, camera="gate"):
    """Return the numbers of a camera's sightings."""
    return sorted(int(each.id[1:]) for each in site.admin.recent_sightings(camera, limit=200))


def erase_times(site, first_s, last_s):
    start, end = (datetime.fromtimestamp(START + at_s, UTC) for at_s in (first_s, last_s))
    return site.admin.erase(EraseRequest(camera="gate", start=start, end=end))


def erase_id(site, number):
    return site.admin.erase(EraseRequest(sightings=[SightingRef(camera="gate", id=f"s{number}")]))


def search(site, number=0):
    return site.admin.search(SearchRequest(sighting=SightingRef(camera="gate", id=f"s{number}")))


def set_offset(folder, offset_s):
    site_file.remove_camera(folder, "gate")
    site_file.add_camera(folder, "gate", {"clock_offset_s": offset_s})


def conditions(site):
    """Return the (kind, subject) of each condition, on which the route and the metrics agree."""
    found = {(each.kind, each.subject) for each in site.admin.conditions()}
    lines = site.http.get("/metrics").text.splitlines()
    assert {line for line in lines if line.startswith("crosscam_condition{")} == {
        f'crosscam_condition{{kind="{kind}",subject="{subject}"}} 1.0' for kind, subject in found
    }
    return found
