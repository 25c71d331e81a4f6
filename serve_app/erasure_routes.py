"""The route that erases sightings."""

from fastapi import APIRouter

from crosscam.access.roles import User
from crosscam.camera.messages import Erasure
from crosscam.client.site_models import EraseReply, EraseRequest
from crosscam.config import CameraConfig
from crosscam.errors import InputError, UnavailableError
from crosscam.times import parse_time
from serve_app import erasing
from serve_app.access import Admin
from serve_app.context import Site, SiteContext
from serve_app.searches import read_search

router = APIRouter(prefix="/v1/erasures", tags=["erasure"])


@router.post("")
def erase(body: EraseRequest, user: Admin, site: Site) -> EraseReply:
    """Erase sightings, their vectors and the cloud's copies, for good. Saved cases keep theirs.

    A camera that does not answer erases when it returns. A search that started from an erased
    sighting is closed.
    """
    erasures = _erasures(site, user, body)
    copies, cases = site.cloud.run(erasing.survey, erasures)
    if body.dry_run:
        erased, pending = _count(site, erasures)
    else:
        orders = site.cloud.run(erasing.order, user, erasures, body.reason)
        counts, pending = erasing.deliver(site, erasures)
        erased = {name: counts.get(each.number, 0) for name, each in orders if name not in pending}
    return EraseReply(
        dry_run=body.dry_run, erased=erased, copies=copies, cases=cases, pending=pending
    )


def _erasures(site: SiteContext, user: User, request: EraseRequest) -> dict[str, Erasure]:
    if request.camera and request.start and request.end:
        settings = _settings(site, user, request.camera)
        zone = settings.zone or site.config.zone
        start, end = parse_time(request.start, zone), parse_time(request.end, zone)
        if start > end:
            raise InputError("the start is after the end")
        erasure = Erasure(start=start, end=end, clock_offset_s=settings.clock_offset_s)
        return {request.camera: erasure}
    refs = request.sightings or []
    for camera in {ref.camera for ref in refs}:
        _settings(site, user, camera)
    if request.search_id:
        results = read_search(site, user, request.search_id, images=False).results
        refs = [result.ref for result in results if result.verdict == "confirmed"]
    ids: dict[str, set[str]] = {}
    for ref in refs:
        ids.setdefault(ref.camera, set()).add(ref.id)
    return {camera: Erasure(tuple(sorted(names))) for camera, names in sorted(ids.items())}


def _settings(site: SiteContext, user: User, camera: str) -> CameraConfig:
    """Return the settings of a camera, or the last that a removed one had."""
    if camera not in site.config.cameras and (last := site.network.removed().get(camera)):
        return last
    site.check_camera(user, camera)
    return site.config.cameras[camera]


def _count(site: SiteContext, erasures: erasing.Erasures) -> tuple[dict[str, int], list[str]]:
    counts, away = {}, []
    for camera, erasure in erasures.items():
        try:
            counts[camera] = len(site.network.erase(camera, erasure, dry_run=True).ids)
        except UnavailableError:
            away.append(camera)
    return counts, away
