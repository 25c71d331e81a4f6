"""The routes for cameras: their health, adding sightings, and browsing them."""

import asyncio
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from crosscam.client.arrow import check_rows, read_stream
from crosscam.client.camera_models import CameraInfo, IngestReply, NewSightings, Refusal, Sighting
from crosscam.client.wire import ARROW_STREAM
from crosscam.errors import ConflictError, InputError, UnavailableError
from crosscam.records.provenance import with_backbone
from crosscam.records.validation import table_from_rows
from serve_app.access import Ingester, Operator, Viewer
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/cameras", tags=["cameras"])

#: Of the requests that a replica works on. The other places are kept for searches.
MOST_BATCHES = 16
_batches = asyncio.Semaphore(MOST_BATCHES)


def _ingest_body() -> dict[str, Any]:
    schema = NewSightings.model_json_schema()
    schema["properties"]["sightings"]["items"] = schema.pop("$defs")["NewSighting"]
    content = {"application/json": {"schema": schema}, ARROW_STREAM: {}}
    return {"requestBody": {"required": True, "content": content}}


@router.get("")
def list_cameras(
    user: Viewer,
    cloud: TheCloud,
    name: Annotated[str | None, Query(description="Only this one.")] = None,
) -> list[CameraInfo]:
    """Return each camera's health, size and last sighting."""
    return cloud.cameras.visible(user, name)


@router.post("/{camera:path}/sightings", openapi_extra=_ingest_body())
async def add_sightings(
    camera: str,
    request: Request,
    response: Response,
    user: Ingester,
    cloud: TheCloud,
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
        table = _read_batch(body, kind, cloud.network.config.limits.batch_rows)
        added = cloud.cameras.add(
            user, camera, with_backbone(table, fingerprint) if fingerprint else table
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
    cloud: TheCloud,
    before: Annotated[datetime | None, Query(description="Only sightings before this.")] = None,
    before_id: Annotated[
        str | None, Query(description="For the next page: the last one's id, with its time above.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
    sighting_id: Annotated[str | None, Query(alias="id", description="Only this one.")] = None,
) -> list[Sighting]:
    """Return a camera's latest sightings with their crops, newest first. It is audited."""
    if before_id is not None and before is None:
        raise InputError("before_id needs before: give that sighting's time")
    sightings = cloud.cameras.browse(user, camera, before, before_id, limit, sighting_id)
    cloud.playback.link(sightings)
    return sightings


def _read_batch(body: bytes, content_type: str, most_rows: int) -> pa.Table:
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
