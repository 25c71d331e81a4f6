import io
import json
import zipfile

from crosscam.client.models import Answers, SearchRequest
from crosscam.client.wire import SightingRef
from tests.clips.stock import store_visit

START = 1_780_000_000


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
