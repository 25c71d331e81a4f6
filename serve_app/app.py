"""The HTTP application, built from routers. It runs the same in a Serve replica and in a test."""

from importlib.metadata import version

from fastapi import FastAPI

from crosscam.access.users import UserStore
from crosscam.client.site_models import Health
from crosscam.cloud.cloud import Cloud
from crosscam.site_database import open_site_database
from serve_app import (
    audit_routes,
    camera_routes,
    case_routes,
    clip_routes,
    console,
    follow_routes,
    model_routes,
    photo_routes,
    recording_routes,
    search_routes,
    settings_routes,
    site_routes,
    tuning_routes,
)
from serve_app.access import session_routes, user_routes
from serve_app.access.gate import Gate
from serve_app.alert_stream import Streams
from serve_app.problems import RESPONSES, handle_errors

_ROUTES = (
    search_routes,
    follow_routes,
    photo_routes,
    camera_routes,
    recording_routes,
    clip_routes,
    site_routes,
    model_routes,
    tuning_routes,
    session_routes,
    user_routes,
    audit_routes,
    settings_routes,
    case_routes,
    console,
)


def create_app(cloud: Cloud) -> FastAPI:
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
    app.state.cloud, app.state.streams = cloud, Streams()
    handle_errors(app)
    for routes in _ROUTES:
        app.include_router(routes.router)

    @app.get("/healthz", tags=["site"])
    async def health() -> Health:
        """Say that a replica is serving. It needs no credential."""
        return Health(ok=True)

    # With a connection of its own, the gate never waits for a write.
    users = UserStore(open_site_database(cloud.network.folder.cloud_dir))
    app.add_middleware(Gate, users=users, limits=cloud.network.config.limits)
    return app
