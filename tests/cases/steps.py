import io
import json
import zipfile

from crosscam.client.models import Answers, SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.clips.stock import store_visit

START = 1_780_000_000


def filmed_folder(tmp_path):
    """Make a site that keeps clips. The clock of `yard` is 90 s ahead."""
    folder = SiteFolder(tmp_path / "site")
    cameras = {"door": {"position": [0, 0]}, "yard": {"position": [30, 10], "clock_offset_s": 90}}
    settings = {"retention": "30 days", "clips": "7 days", "zone": "Europe/Berlin"}
    limits = {"requests_per_s": 100_000, "reserve_mb": 16}
    create_site(folder, settings | {"backbone": "colour", "cameras": cameras, "limits": limits})
    return folder


def three_visits(site, **options):
    """Store visits at the door, the yard and the door again, which look alike."""
    places = [("door", START), ("yard", START + 190), ("door", START + 200)]
    return [store_visit(site, camera, at_s, **{"seconds": 2} | options) for camera, at_s in places]


def refs(*visits):
    return [SightingRef(camera=visit.camera, id=name) for visit in visits for name in visit.ids]


def answered(client, query, confirm=(), reject=()):
    """Search from a visit, answer for others, and return the search's id."""
    search_id = client.search(SearchRequest(sighting=refs(query)[0])).search_id
    client.answer(search_id, Answers(confirm=refs(*confirm), reject=refs(*reject)))
    return search_id


def exported(client, case_id, **options):
    """Return an export's files, and its `case.json` as read."""
    archive = zipfile.ZipFile(io.BytesIO(client.export_case(case_id, **options)))
    files = {name: archive.read(name) for name in archive.namelist()}
    return files, json.loads(files["case.json"])


def copies_on_disk(site):
    return [path for path in (site.folder.cloud_dir / "cases").rglob("*") if path.is_file()]
