"""Links from sightings to the site's own recorder."""

import io
import zipfile

from crosscam import site_file
from crosscam.client.models import Answers
from tests.followed import Followed
from tests.local_site import photo_request


def set_camera(local, camera, **settings):
    with site_file.editing(local.folder) as editor:
        changes = {("cameras", camera, key): value for key, value in settings.items()}
        editor.save(editor.current.changed(changes))
    local.reload()


def test_each_reply_links_by_the_present_template_and_nothing_stores_it(local):
    first = local.admin.search(photo_request(local.truth))
    assert {each.playback_url for each in first.results} == {None}
    camera = first.results[0].camera
    running = local.camera(camera)
    set_camera(local, camera, playback_url="https://nvr.invalid/{camera}/{time}")
    assert local.camera(camera) is running

    local.admin.answer(first.search_id, Answers(confirm=[each.ref for each in first.results]))
    case_id = local.admin.save_case(first.search_id, "A case").case_id
    for sightings in (
        local.admin.search(photo_request(local.truth)).results,
        local.admin.next_round(first).results,
        local.admin.get_search(first.search_id).results,
        local.admin.get_case(case_id).matches,
        local.admin.reopen_case(case_id).results,
        local.admin.recent_sightings(camera),
    ):
        assert camera in {each.camera for each in sightings}
        for each in sightings:
            link = f"https://nvr.invalid/{camera}/{int(each.time.timestamp())}"
            assert each.playback_url == (link if each.camera == camera else None)
    export = zipfile.ZipFile(io.BytesIO(local.admin.export_case(case_id)))
    assert not [name for name in export.namelist() if b"nvr.invalid" in export.read(name)]

    set_camera(local, camera, playback_url=None)
    assert {each.playback_url for each in local.admin.get_case(case_id).matches} == {None}


def test_an_alert_has_its_link(local):
    camera, followed = local.cameras[1], Followed(local)
    set_camera(local, camera, playback_url="https://nvr.invalid/{time}")
    followed.appear(camera, 100)
    (alert,) = followed.alerts()
    assert alert.result.playback_url == f"https://nvr.invalid/{int(alert.result.time.timestamp())}"


def test_a_corrected_clock_moves_the_sighting_and_not_its_link(local):
    first = local.admin.search(photo_request(local.truth))
    best = first.results[0]
    local.admin.answer(first.search_id, Answers(confirm=[best.ref]))
    case_id = local.admin.save_case(first.search_id, "A case").case_id
    set_camera(local, best.camera, playback_url="https://nvr.invalid/{time}", clock_offset_s=90)
    after, (match,) = (
        local.admin.sighting(best.camera, best.id),
        local.admin.get_case(case_id).matches,
    )
    assert (best.time - after.time).total_seconds() == 90
    link = f"https://nvr.invalid/{int(best.time.timestamp())}"
    assert after.playback_url == match.playback_url == link
