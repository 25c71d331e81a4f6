"""The routes for the site's description and its model."""

import os
import threading
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Body

from crosscam.access.roles import User
from crosscam.client.site_models import FitReply, FitRequest, ModelInfo, SiteInfo
from crosscam.client.wire import SightingRef
from crosscam.cloud.model_info import model_info
from crosscam.errors import ConflictError, InputError, StorageFullError
from crosscam.site_model import SiteModel
from serve_app.access import Admin, Viewer
from serve_app.context import Site, SiteContext
from serve_app.queries import LIVE_STRATEGIES
from serve_app.state import CloudState

router = APIRouter(prefix="/v1", tags=["site"])

Trails = list[list[tuple[str, float]]]

_fitting = threading.Lock()


def describe_site(site: SiteContext, user: User) -> SiteInfo:
    """Return the site as far as the user may see it."""
    config = site.config
    return SiteInfo(
        name=config.name,
        zone=config.zone,
        simulated=config.simulated,
        backbone=site.backbone.fingerprint.partition("@")[0],
        fingerprint=site.backbone.fingerprint,
        budget=config.search.budget,
        strategy=config.search.strategy.name,
        strategies=LIVE_STRATEGIES,
        model=_visible(site.model(), user),
        sample_queries=[
            SightingRef(**dict(query)) for query in config.sample_queries if user.sees(query.camera)
        ],
    )


@router.get("/site")
def read_site(user: Viewer, site: Site) -> SiteInfo:
    """Return the site's settings, and the links and clock faults that its model found."""
    return describe_site(site, user)


@router.put("/model")
def load_model(
    content: Annotated[bytes, Body(media_type="application/octet-stream")], user: Admin, site: Site
) -> ModelInfo:
    """Replace the site model with a file from `crosscam fit`. Open searches go on with it."""
    model, backbone = SiteModel.from_bytes(content), site.backbone
    if (
        model.fingerprint not in (None, backbone.fingerprint)
        or model.dimension != backbone.dimension
    ):
        raise InputError(
            f"the model is for {model.fingerprint or 'embeddings'} of {model.dimension} numbers,"
            f" but the site uses {backbone.fingerprint} of {backbone.dimension}:"
            " fit it on this site's embeddings"
        )
    _use(site, user, model, "load model")
    return model_info(model)


@router.delete("/model", status_code=204)
def drop_model(user: Admin, site: Site) -> None:
    """Go back to searching on appearance alone."""
    _use(site, user, None, "drop model")


@router.post("/model/fit")
def fit_model(body: FitRequest, user: Admin, site: Site) -> FitReply:
    """Fit a model on a sample of the galleries and on confirmations, and put it to use.

    The sample holds embeddings and times, no crops, and is not kept.
    """
    if not _fitting.acquire(blocking=False):
        raise ConflictError("a fit is running already")
    try:
        sample, missing = site.network.sample(body.sample)
        if sample is None:
            raise InputError("no camera that answered has any sightings to fit on")
        trails = site.cloud.run(_trails)
        content = site.run_apart(_fit, sample, site.backbone.fingerprint, trails, body.seed)
    finally:
        _fitting.release()
    model = SiteModel.from_bytes(content)
    _use(site, user, model, "fit model")
    return FitReply(
        model=model_info(model),
        sampled=len(sample),
        confirmations=sum(len(trail) - 1 for trail in trails),
        missing=missing,
    )


def _visible(model: SiteModel | None, user: User) -> ModelInfo | None:
    if model is None:
        return None
    info = model_info(model)
    info.cameras = [camera for camera in info.cameras if user.sees(camera)]
    info.links = [link for link in info.links if user.sees(link.source) and user.sees(link.target)]
    info.clocks = [clock for clock in info.clocks if user.sees(clock.camera)]
    return info


def _fit(sample: pa.Table, fingerprint: str, trails: Trails, seed: int) -> bytes:
    from crosscam.fitting.fit import fit

    return fit(sample, fingerprint=fingerprint, confirmed=trails, seed=seed).to_bytes()


def _trails(state: CloudState) -> Trails:
    return state.confirmations.trails()


def _use(site: SiteContext, user: User, model: SiteModel | None, action: str) -> None:
    content, version = (model.to_bytes(), model.version) if model else (None, None)
    site.cloud.run(_store, user, content, version, action)
    site.push_model()


def _store(
    state: CloudState, user: User, content: bytes | None, version: str | None, action: str
) -> None:
    path = state.folder.model_file
    if content is None:
        path.unlink(missing_ok=True)
    else:
        partial = path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise StorageFullError(f"cannot store the model: {error.strerror}") from error
        partial.replace(path)
    state.audit.record(user.name, action, version=version)
