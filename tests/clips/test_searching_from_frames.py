"""An open search holds a crop of the frame that it began from."""

from datetime import UTC, datetime

from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.images import encode_jpeg
from tests.clips.stock import store_visit
from tests.serve_app.test_playback import set_camera

START_S, AHEAD_S = 1_780_000_000.5, 100


def test_erasing_a_visit_closes_the_searches_from_its_frames_and_no_others(local):
    set_camera(local, "a", clock_offset_s=AHEAD_S)
    visit = store_visit(local, "a", START_S, seconds=2)
    frame = {"image": encode_jpeg(visit.picture(START_S)), "box": visit.companion(START_S)}

    def search(camera, after_s, query=frame):
        time = datetime.fromtimestamp(int(START_S - AHEAD_S + after_s), UTC)
        return local.admin.search(SearchRequest(camera=camera, time=time, **query)).search_id

    vector = {"embedding": local.network.get("a", visit.ids[0]).embedding.tolist()}
    closed = {search("a", after_s) for after_s in (-2, 1, 4)}
    kept = {search("a", -5), search("a", 7), search("b", 1), search("a", 1, vector)}
    for dry_run, wanted in ((True, closed | kept), (False, kept)):
        erased = [SightingRef(camera="a", id=visit.ids[0])]
        local.admin.erase(EraseRequest(sightings=erased, dry_run=dry_run))
        assert {each.search_id for each in local.admin.searches()} == wanted
