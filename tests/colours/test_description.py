"""Search by description, on new sites with no model, through the API."""

import io
import json
import pickle
import re
import zipfile
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pytest

from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.colours.description import COLOURS, Description
from crosscam.config import SiteConfig
from crosscam.errors import ConflictError, InputError
from crosscam.images import encode_jpeg
from crosscam.records.schema import time_column
from crosscam.site_file import create_site, remove_camera
from crosscam.site_folder import SiteFolder
from tests.colours.outfits import MIDNIGHT, PAINTS, embedded, walkers, worn
from tests.local_site import LocalSite

CAMERAS = ("gate", "pier", "yard")


@pytest.fixture
def new_site(tmp_path):
    def make(**settings):
        folder = SiteFolder(tmp_path / "site")
        basics = {"retention": "forever", "backbone": "colour", "limits": {"requests_per_s": 9999}}
        create_site(folder, basics | {"cameras": {name: {} for name in CAMERAS}} | settings)
        return stack.enter_context(LocalSite(folder, truth=None))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def street(new_site):
    """Each of 44 outfits passes `gate`, with two crops, and `pier`."""
    site = new_site()
    site.admin.add_sightings("gate", walkers(0, crops=2))
    site.admin.add_sightings("pier", walkers(1))
    return site


def ask(client, top=None, bottom=None, **fields):
    return client.search(SearchRequest(description=Description(top=top, bottom=bottom), **fields))


def requests_to(site, monkeypatch):
    """Return a list that gets each request to the cameras, with its answers."""
    sent, send = [], site.hosts.ask

    def noting(requests, timeout_s):
        answers = send(requests, timeout_s)
        sent.extend((type(each).__name__, answers) for each in list(requests.values())[:1])
        return answers

    monkeypatch.setattr(site.hosts, "ask", noting)
    return sent


def test_each_colour_is_found_and_each_visit_is_shown_before_its_repeats(street):
    for top in COLOURS:
        reply = ask(street.admin, top, budget=6)
        assert [each for each, _ in worn(reply.results)] == [top] * 6
    reply = ask(street.admin, " Gray", "BLUE", budget=3)
    assert worn(reply.results[:2]) == [("grey", "blue")] * 2
    assert {result.camera for result in reply.results[:2]} == {"gate", "pier"}
    assert {bottom for _, bottom in worn(ask(street.admin, None, "brown").results)} == {"brown"}


def test_it_keeps_to_filters_and_budget_and_reaches_everything_once(street):
    start = time_column(np.array([MIDNIGHT + 12.5 * 3600]))[0].as_py()
    replies = [ask(street.admin, "red", cameras=["gate"], start=start, budget=10)]
    while not replies[-1].exhausted:
        replies.append(street.admin.next_round(replies[-1], reject=replies[-1].results))
    results = [result for reply in replies for result in reply.results]
    assert [len(reply.results) for reply in replies] == [10, 10, 8]
    assert len({result.id for result in results}) == 28
    assert all(result.camera == "gate" and result.time >= start for result in results)


def test_no_crop_travels_to_teach_and_a_later_search_learns_nothing(street, monkeypatch):
    sent = requests_to(street, monkeypatch)
    ask(street.admin, "red")
    assert [name for name, _ in sent] == ["Count", "SurveyColours", "NameColours", "Ask", "Upload"]
    assert b"JFIF" not in pickle.dumps(sent[:-1]) and b"JFIF" in pickle.dumps(sent[-1])
    street.restart_cloud()
    sent.clear()
    ask(street.admin, "green")
    assert [name for name, _ in sent] == ["Count", "Ask", "Upload"]


def test_a_site_learns_unasked_and_again_as_it_grows(new_site, monkeypatch):
    site = new_site()
    site.cloud.searches.colours.tick()
    with pytest.raises(ConflictError, match="learns from crops in colour"):
        ask(site.admin, "red")
    site.admin.add_sightings("gate", walkers(0, tops=("black", "white", "blue")))
    site.cloud.searches.colours.tick()
    sent = requests_to(site, monkeypatch)
    first = ask(site.admin, "red", budget=4)
    assert "NameColours" not in dict(sent)
    site.admin.add_sightings("pier", walkers(1))
    assert site.admin.arrivals(first.search_id).sightings == 44
    later = site.admin.next_round(first, refresh=True)
    assert [top for top, _ in worn(later.results)] == ["red"] * 4


def test_what_was_learned_is_dropped_when_damaged_or_for_another_backbone(street):
    ask(street.admin, "red")
    path = street.folder.run_dir / "colours.json"
    known = json.loads(path.read_text())
    known["purpose"], known["map"]["weights"] = "other@1 people", np.zeros((2, 11, 5)).tolist()
    for content in (json.dumps(known), "{", ""):
        path.write_text(content)
        street.restart_cloud()
        assert worn(ask(street.admin, "red", "blue", budget=1).results) == [("red", "blue")]


def test_cameras_without_colour_or_crops_are_named_and_infrared_is_not_grey(street, clock):
    street.admin.add_sightings("pier", walkers(1, hour=15, infrared=True).slice(0, 1))
    assert ask(street.admin, "red").colour_blind == {}
    street.admin.add_sightings("gate", walkers(0, tops=["red"], hour=23, infrared=True))
    assert ask(street.admin, "red").colour_blind == {"gate": "no colour at times"}
    street.admin.add_sightings("yard", walkers(1, hour=1, infrared=True))
    reply = ask(street.admin, "grey", "grey", budget=2)
    assert reply.colour_blind == {"gate": "no colour at times", "yard": "no colour"}
    assert all(re.fullmatch(r"grey-grey-\d-12-\d", result.id) for result in reply.results)
    assert ask(street.admin, "red", cameras=["pier"]).colour_blind == {}
    assert list(ask(street.user("ann", cameras=["yard"]), "red").colour_blind) == ["yard"]

    night = time_column(MIDNIGHT + np.array([0, 4, 22, 24]) * 3600.0).to_pylist()
    street.admin.erase(EraseRequest(camera="yard", start=night[0], end=night[1]))
    street.admin.erase(EraseRequest(camera="gate", start=night[2], end=night[3]))
    street.admin.add_sightings("yard", embedded(walkers(0)).drop_columns("image").slice(10))
    clock.run(601)
    street.cloud.searches.colours.tick()
    reply = ask(street.admin, "red", "blue", cameras=["gate", "yard"], budget=3)
    assert reply.colour_blind == {"yard": "no crops"}
    assert worn(reply.results) == [("red", "blue")] * 3 and "yard" in reply.shares


def test_a_user_whose_cameras_have_all_left_hears_nothing_of_the_others(street):
    ann = street.user("ann", cameras=["yard"])
    street.admin.add_sightings("gate", walkers(0, tops=["red"], hour=23, infrared=True))
    assert ask(street.admin, "red").colour_blind
    remove_camera(street.folder, "yard")
    street.reload()
    reply = ask(ann, "red")
    street.admin.add_sightings("pier", walkers(0, tops=["red"]))
    assert (reply.results, reply.colour_blind) == ([], {})
    assert ann.arrivals(reply.search_id).sightings == 0


def test_a_confirmed_result_that_cannot_be_had_leaves_a_search_by_colour(street):
    first = ask(street.admin, "red", cameras=["gate", "pier"], budget=2)
    chosen = first.results[0]
    street.offline.add(chosen.camera)
    second = street.admin.next_round(first, confirm=[chosen])
    assert second.missing == [chosen.camera] and "by colour alone" in second.why_no_probability
    street.offline.clear()
    third = street.admin.next_round(second)
    assert "appearance alone" in third.why_no_probability
    street.admin.erase(EraseRequest(sightings=[chosen.ref]))
    assert "Confirm a result" in street.admin.next_round(third).why_no_probability


def test_the_audit_log_and_a_case_hold_the_description(street):
    reply = ask(street.admin, "red", "blue", reason="lost child")
    street.admin.next_round(reply, confirm=reply.results[:1])
    (entry,) = [each for each in street.admin.audit_entries() if each.action == "search"]
    assert entry.details["query"]["description"] == {"top": "red", "bottom": "blue"}
    case = street.admin.save_case(reply.search_id, "Found")
    assert (case.query.kind, str(case.query.description)) == ("description", "red top, blue bottom")
    export = zipfile.ZipFile(
        io.BytesIO(street.http.get(f"/v1/cases/{case.case_id}/export").content)
    )
    assert "red top, blue bottom" in export.read("report.html").decode()
    assert json.loads(export.read("case.json"))["query"]["description"]["top"] == "red"


def test_bad_descriptions_get_one_line(street):
    for body, cause in [
        ({"description": {}}, "give a top, a bottom or both"),
        ({"description": {"top": "teal"}}, "'purple', 'pink' or 'brown'"),
        ({"description": {"top": 3}}, "description.top"),
        ({"description": {"top": "red", "age": "child"}}, "description.age"),
        ({"description": {"colour": "red"}}, "this site sees people"),
        ({"description": {"top": "red"}, "embedding": [1]}, "exactly one of"),
        ({"description": {"top": "red"}, "camera": "gate"}, "no camera or time of its own"),
    ]:
        response = street.http.post("/v1/searches", json=body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), body


def test_a_site_of_vehicles_takes_one_colour(new_site):
    def car(paint, shade):
        pixels = np.full((60, 90, 3), (120, 118, 110), np.uint8)
        pixels[8:50, 8:82] = np.array(paint) * shade
        pixels[12:24, 20:70] = pixels[46:58, 12:26] = pixels[46:58, 64:78] = 30, 35, 45
        return encode_jpeg(pixels)

    site = new_site(subject="vehicles")
    cars = {f"{name}-{n}": car(PAINTS[name], 0.92 + n / 25) for name in PAINTS for n in range(3)}
    times = time_column(MIDNIGHT + 60.0 * np.arange(len(cars)))
    site.admin.add_sightings(
        "gate", pa.table({"id": [*cars], "time": times, "image": [*cars.values()]})
    )
    for colour in COLOURS:
        reply = site.admin.search(SearchRequest(description=Description(colour=colour), budget=2))
        assert [name for name, _ in worn(reply.results)] == [colour] * 2
    with pytest.raises(InputError, match="this site sees vehicles"):
        ask(site.admin, "red")
    assert site.admin.site().subject == "vehicles"


def test_a_site_tells_its_subject_from_its_backbone_or_detectors():
    def sees(backbone, *classes):
        detector = {"kind": "yolox", "path": "y.onnx", "classes": classes} if classes else {}
        return SiteConfig(retention="forever", backbone=backbone, detector=detector).sees

    assert sees("0277") == sees("colour") == sees("own.onnx", "person", "car") == "people"
    assert sees("vehicle") == sees("own.onnx", "car", 7) == "vehicles"


def test_a_camera_whose_whole_crowd_wears_one_colour_still_teaches_it(new_site):
    site = new_site()
    tops = dict(zip(CAMERAS, ("red", "green", "white"), strict=True))
    for camera, top in tops.items():
        site.admin.add_sightings(camera, walkers(tops=[top], crops=25))
    for camera, top in tops.items():
        assert ask(site.admin, top, budget=100).shares == {camera: 100}
