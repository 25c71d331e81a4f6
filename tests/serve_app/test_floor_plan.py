import base64
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

from cluster.backups import back_up, restore
from crosscam.cases.route_map import route_map
from crosscam.client.models import Answers
from crosscam.cloud.stores import floor_plan
from crosscam.site_folder import SiteFolder
from tests.local_site import LocalSite, photo_request


def picture(width=400, height=200, colour="white"):
    file = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(file, "PNG")
    return file.getvalue()


def upload(local, content):
    return local.http.put("/v1/plan", json={"image": base64.b64encode(content).decode()})


def served(local):
    return base64.b64decode(local.http.get("/v1/plan").json()["image"])


def test_a_plan_is_drawn_anew_under_all_cameras_and_is_backed_up(local, tmp_path):
    plan = upload(local, picture(6000, 300) + b"<script>").json()
    assert Image.open(io.BytesIO(served(local))).size == (3000, 150)
    assert b"script" not in served(local)
    west, south, east, north = plan["extent"]
    assert (east - west) / (north - south) == pytest.approx(20)
    for camera in local.admin.cameras():
        assert west < camera.position[0] < east and south < camera.position[1] < north
    assert local.http.get("/v1/site").json()["plan"] == plan

    back_up(local.folder, tmp_path / "backup", None, lambda: None)
    restore(SiteFolder(tmp_path / "backup"), SiteFolder(tmp_path / "new"), None, False)
    with LocalSite(SiteFolder(tmp_path / "new"), local.truth) as restored:
        assert served(restored) == served(local)


def test_a_plan_is_bounded_and_a_refused_one_changes_nothing(local, monkeypatch):
    monkeypatch.setattr(floor_plan, "MOST_STORED_BYTES", 20_000)
    noise = io.BytesIO()
    pixels = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    Image.fromarray(pixels).save(noise, "PNG")
    upload(local, noise.getvalue())
    kept = served(local)
    assert 5000 < len(kept) <= 20_000
    for content in (
        b"<svg xmlns='http://www.w3.org/2000/svg'/>",
        picture(9000, 40),
        picture()[:99],
    ):
        assert upload(local, content).status_code == 422
    monkeypatch.setattr(floor_plan, "MOST_UPLOAD_BYTES", 100)
    assert upload(local, picture()).status_code == 413
    assert served(local) == kept
    assert [each.action for each in local.admin.audit_entries()] == ["set plan"]


def test_a_case_s_report_draws_its_route_on_the_plan_of_its_day(local):
    west, south, east, north = upload(local, picture()).json()["extent"]
    request = photo_request(local.truth)
    first = local.admin.search(request)
    local.admin.answer(first.search_id, Answers(confirm=[each.ref for each in first.results]))
    case_id = local.admin.save_case(first.search_id, "Route").case_id

    def drawing():
        archive = zipfile.ZipFile(io.BytesIO(local.admin.export_case(case_id)))
        svg = re.search("<svg.*</svg>", archive.read("report.html").decode(), re.DOTALL)[0]
        return svg, archive.read("plan.webp")

    svg, plan = drawing()
    assert plan == served(local)
    left, top, width, height = map(float, re.findall(r' (?:x|y|width|height)="([\d.]+)"', svg)[:4])
    positions = {camera.name: camera.position for camera in local.admin.cameras()}
    marks = re.findall(r"translate\((.+?),(.+?)\).*?<tspan.*?>(.+?)<", svg, re.DOTALL)
    assert {name for *_, name in marks} == {request.camera, *(r.camera for r in first.results)}
    for x, y, name in marks:
        on_plan = (float(x) - left) / width, (float(y) - top) / height
        expected = np.subtract(positions[name], (west, north)) / (east - west, south - north)
        assert on_plan == pytest.approx(expected, abs=0.002)

    large = local.admin.get_case(case_id)
    large.places |= {f"far{n}": (west + n * (east - west), north + n) for n in range(3000)}
    near = route_map(large)
    assert all(
        0 < at < side for stop in near.stops for at, side in zip(stop.at, near.size, strict=True)
    )
    assert sum(0 < x < near.size[0] for x, _ in near.cameras) < 400

    upload(local, picture(colour="blue"))
    moves = [{"camera": name, "position": [0, 0]} for name in local.cameras]
    local.http.patch("/v1/settings/positions", json={"cameras": moves})
    assert drawing() == (svg, plan)
    local.http.delete("/v1/plan")
    assert local.http.get("/v1/plan").status_code == 404
    assert drawing() == (svg, plan)
