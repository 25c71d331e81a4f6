"""From a search request to the round loop's query, within the caller's rights and the limits."""

import io
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crosscam.access.roles import User
from crosscam.backbones import Backbone
from crosscam.client.models import SearchRequest
from crosscam.client.open_search_models import QueryInfo
from crosscam.cloud.colours import Colours
from crosscam.cloud.network import Network
from crosscam.cloud.wire import moment, seconds
from crosscam.errors import InputError, TooLargeError
from crosscam.images import decode_image, encode_jpeg, shrink
from crosscam.ingest.embedding import check_backbone
from crosscam.records.columns import wrong_length
from crosscam.search.query import Query
from crosscam.search.strategy import Strategy, StrategyName
from crosscam.sightings import Crop, Ref

LIVE_STRATEGIES = [name for name in get_args(StrategyName) if not Strategy(name=name).offline_only]
#: A query's photo is kept, to be shown again, at no more than this many pixels a side.
_KEPT_SIDE = 512


class Prepared(NamedTuple):
    """A query, its stored sighting or the photo to keep with it, and the bytes that they moved."""

    query: Query
    source: Crop | None = None
    image: bytes | None = None
    bytes_down: int = 0
    bytes_up: int = 0


def prepare(
    network: Network, backbone: Backbone, colours: Colours, user: User, request: SearchRequest
) -> Prepared:
    """Check a request and, if it has a photo, have one camera embed it.

    A stored sighting whose camera or time is corrected is searched for as a photo of it would be.
    """
    config, stored = network.config, request.sighting
    origins = [name for name in (request.camera, stored and stored.camera) if name]
    network.require(user, *origins, *(request.cameras or ()), *(request.evidence or ()))
    camera = origins[0] if origins else None
    zone = config.zone_of(camera)
    evidence = request.evidence or user.cameras
    budget = request.budget or config.search.budget
    if budget > config.limits.budget:
        raise TooLargeError(f"a budget of {budget} is over the limit of {config.limits.budget}")
    query = Query(
        source=Ref.of(stored.camera, stored.id) if stored else None,
        description=request.description,
        camera=request.camera,
        time=seconds(request.time, zone),
        target_time=seconds(request.target_time, zone),
        tolerance_s=request.tolerance_s or Query.model_fields["tolerance_s"].default,
        start=seconds(request.start, zone),
        end=seconds(request.end, zone),
        cameras=tuple(sorted(set(request.cameras))) if request.cameras else None,
        evidence=tuple(sorted(config.cameras.keys() & evidence)) if evidence else None,
        strategy=_strategy(config.search.strategy, request.strategy),
        budget=budget,
    )
    if query.description:
        return with_colours(colours, query)
    if stored:
        found = network.get(stored.camera, stored.id)
        size = len(found.crop.image or b"") + found.embedding.nbytes
        if request.camera or request.time:
            query.check()  # The evidence must hold the camera that the crop is from, too.
            place = {"camera": camera, "time": query.time if request.time else found.crop.time}
            query = query.model_copy(update={"source": None, "embedding": found.embedding, **place})
        return Prepared(query, source=found.crop, bytes_up=size)
    if request.image is not None:
        pixels = decode_image(request.image, request.box)
        sent = _lossless(pixels) if request.box else request.image  # Spare the camera's link.
        vector = network.embed(sent, camera=camera)
        query = query.model_copy(update={"embedding": vector})
        kept = encode_jpeg(shrink(pixels, _KEPT_SIDE))
        return Prepared(query, image=kept, bytes_down=len(sent), bytes_up=vector.nbytes)
    check_backbone(request.fingerprint, backbone)
    return Prepared(
        query.model_copy(update={"embedding": _vector(backbone, request.embedding or [])})
    )


def with_colours(colours: Colours, query: Query) -> Prepared:
    """Give a query's description, if it has one, the site's present colours."""
    if not query.description:
        return Prepared(query)
    made, down, up = colours.translate(query.description, query.evidence)
    return Prepared(query.model_copy(update={"colours": made}), bytes_down=down, bytes_up=up)


def describe(request: SearchRequest, prepared: Prepared) -> QueryInfo:
    """Return a query as replies and the audit log give it."""
    query, stored = prepared.query, prepared.source
    recorded = stored if query.source else None
    return QueryInfo(
        kind=request.kind,
        description=request.description,
        sighting=request.sighting,
        camera=recorded.camera if recorded else query.camera,
        time=moment(recorded.time if recorded else query.time),
        recorded_time=moment(stored.time) if stored and not recorded else None,
        target_time=moment(query.target_time),
        tolerance_s=None if query.target_time is None else query.tolerance_s,
        start=moment(query.start),
        end=moment(query.end),
        cameras=None if query.cameras is None else list(query.cameras),
        evidence=None if query.evidence is None else list(query.evidence),
        strategy=query.strategy.name,
        budget=query.budget,
    )


def _strategy(default: Strategy, name: str | None) -> Strategy:
    if name is None:
        return default
    if name not in LIVE_STRATEGIES:
        raise InputError(f"a live site has no strategy {name!r}: use {', '.join(LIVE_STRATEGIES)}")
    return default.model_copy(update={"name": name})


def _vector(backbone: Backbone, values: list[float]) -> NDArray[np.float32]:
    if len(values) != backbone.dimension:
        raise InputError(wrong_length(len(values), backbone.dimension))
    vector = np.array(values)
    # Any scale is allowed, so bring it within float32's range. The loop refuses all zeros.
    return (vector / (np.abs(vector).max() or 1.0)).astype(np.float32)


def _lossless(pixels: NDArray[np.uint8]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
