"""The routes for cameras: their health, adding sightings, and browsing them."""

import asyncio
import time
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from crosscam.access.roles import User
from crosscam.client.arrow import check_rows, read_stream
from crosscam.client.site_models import CameraInfo, IngestReply, NewSightings, Refusal, Sighting
from crosscam.client.wire import ARROW_STREAM
from crosscam.cloud.searches import Copy
from crosscam.errors import ConflictError, InputError, UnavailableError
from crosscam.monitoring.events import BrowseEvent
from crosscam.records.provenance import with_backbone
from crosscam.records.validation import table_from_rows
from serve_app.access import Ingester, Operator, Viewer
from serve_app.capacity import MOST_BATCHES
from serve_app.context import Site, SiteContext, moment, shown
from serve_app.state import CloudState

router = APIRouter(prefix="/v1/cameras", tags=["cameras"])

_batches = asyncio.Semaphore(MOST_BATCHES)


def _ingest_body() -> dict[str, Any]:
    schema = NewSightings.model_json_schema()
    schema["properties"]["sightings"]["items"] = schema.pop("$defs")["NewSighting"]
    content = {"application/json": {"schema": schema}, ARROW_STREAM: {}}
    return {"requestBody": {"required": True, "content": content}}


@router.get("")
def list_cameras(user: Viewer, site: Site) -> list[CameraInfo]:
    """Return each camera's health, size and last sighting."""
    config = site.config
    offsets: dict[str, float] = {}
    for clock in model.clocks if (model := site.model()) else ():
        offsets[clock.camera] = offsets.get(clock.camera, 0.0) + clock.offset_s
    return [
        CameraInfo(
            name=status.name,
            healthy=status.up and status.problem is None,
            problem=status.problem,
            sightings=status.sightings if status.up else None,
            last_sighting=moment(status.last_time),
            zone=config.zone_of(status.name),
            position=config.cameras[status.name].position,
            clock_offset_s=offsets.get(status.name),
        )
        for status in site.network.status()
        if user.sees(status.name) and status.name in config.cameras
    ]


@router.post("/{camera:path}/sightings", openapi_extra=_ingest_body())
async def add_sightings(
    camera: str,
    request: Request,
    response: Response,
    user: Ingester,
    site: Site,
    fingerprint: Annotated[
        str | None, Query(description="The backbone that made the embeddings, to be checked.")
    ] = None,
) -> IngestReply:
    """Store crops or embeddings, as JSON or as an Arrow IPC stream of a sightings table.

    Bad rows are refused by name and the rest are stored. Sending a batch again changes nothing.
    """
    body, kind = await request.body(), request.headers.get("content-type", "")
    if _batches.locked():
        raise UnavailableError(f"{MOST_BATCHES} batches are being stored already; try again")

    def store() -> IngestReply:
        site.check_camera(user, camera)
        table = _read_batch(site, body, kind)
        added = site.network.add(
            camera, with_backbone(table, fingerprint) if fingerprint else table
        )
        reply = IngestReply(
            stored=added.stored,
            duplicates=added.duplicates + added.erased,
            refused=[Refusal(**asdict(refusal)) for refusal in added.refused],
        )
        if added.refused and not (reply.stored or reply.duplicates):
            reply.detail = f"nothing was stored: {added.refused[0]}"
            conflict = added.conflicts == len(added.refused)
            response.status_code = (ConflictError if conflict else InputError).status
        return reply

    async with _batches:
        return await run_in_threadpool(store)


@router.get("/{camera:path}/sightings")
def recent_sightings(
    camera: str,
    user: Operator,
    site: Site,
    before: Annotated[datetime | None, Query(description="Only sightings before this.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
    sighting_id: Annotated[str | None, Query(alias="id", description="Only this one.")] = None,
) -> list[Sighting]:
    """Return a camera's latest sightings with their crops, newest first. It is audited."""
    site.check_camera(user, camera)
    began = time.time()
    if sighting_id is None:
        crops = site.network.recent(camera, site.seconds(before, camera), limit)
    else:
        crops = [site.network.get(camera, sighting_id).crop]
    event = BrowseEvent(len(crops), sum(len(crop.image or b"") for crop in crops))
    places = [
        Copy(0, 0, camera, crop.id, crop.time, crop.arrival or began, None, "", None)
        for crop in crops
    ]
    site.cloud.run(_record_browsing, user, camera, event, began, places)
    return [Sighting(**shown(crop)) for crop in crops]


def _read_batch(site: SiteContext, body: bytes, content_type: str) -> pa.Table:
    most_rows = site.config.limits.batch_rows
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == ARROW_STREAM:
        return read_stream(body, most_rows)
    if media_type != "application/json":
        raise InputError(f"the Content-Type must be application/json or {ARROW_STREAM}")
    try:
        rows = NewSightings.model_validate_json(body).sightings
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None
    check_rows(len(rows), most_rows)
    return table_from_rows([dict(row, box=row.box and list(row.box)) for row in rows])


def _record_browsing(
    state: CloudState, user: User, camera: str, event: BrowseEvent, began: float, crops: list[Copy]
) -> None:
    state.erasures.refuse_erased(began, crops)
    state.audit.record(user.name, "browse", camera=camera, crops=event.crops)
    state.metrics.record([event])
