"""The HTTP application, built from routers. It runs the same in a Serve replica and in a test."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from actors.cloud import StoreProxy
from crosscam.client.site_models import Health
from serve_app import (
    camera_routes,
    condition_routes,
    erasure_routes,
    metrics,
    model_routes,
    search_routes,
    site_routes,
)
from serve_app.access.install import install
from serve_app.context import SiteContext
from serve_app.problems import RESPONSES, handle_errors


def create_app(site: SiteContext) -> FastAPI:
    """Return the application for one site."""
    app = FastAPI(
        title="crosscam",
        summary="Find one person or vehicle across a camera network.",
        version=version("crosscam"),
        docs_url=None,  # FastAPI's viewers load their scripts from outside.
        redoc_url=None,
        redirect_slashes=False,
        responses=RESPONSES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = site
    handle_errors(app)
    for routes in (
        search_routes,
        camera_routes,
        site_routes,
        model_routes,
        erasure_routes,
        condition_routes,
        metrics,
    ):
        app.include_router(routes.router)

    @app.get("/healthz", tags=["site"])
    async def health() -> Health:
        """Say that a replica is serving. It needs no credential."""
        return Health(ok=True)

    stores: dict[str, Any] = {
        name: StoreProxy(site.cloud, name) for name in ("users", "audit", "cases", "changes")
    }
    install(app, **stores, limits=site.config.limits)
    return app
