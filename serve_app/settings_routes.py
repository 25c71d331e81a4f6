"""The routes by which an admin sets up cameras and the floor plan."""

from fastapi import APIRouter

from crosscam.client.admin_models import (
    CameraEdit,
    CameraFrame,
    CameraSettings,
    NewCamera,
    NewPlan,
    Placements,
    Plan,
)
from serve_app.access import Admin, Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1", tags=["settings"])

_CAMERA = "/settings/cameras/{camera:path}"


@router.get("/settings/cameras")
def list_camera_settings(_: Admin, cloud: TheCloud) -> list[CameraSettings]:
    """Return what `site.yaml` says of each camera, without secrets and paths."""
    return cloud.settings.all()


@router.post("/settings/cameras", status_code=201)
def add_camera(body: NewCamera, admin: Admin, cloud: TheCloud) -> CameraSettings:
    """Add a camera to `site.yaml`. Its stream stores nothing until `paused` is set to false."""
    return cloud.settings.add(admin, body)


@router.get(_CAMERA)
def read_camera_settings(camera: str, _: Admin, cloud: TheCloud) -> CameraSettings:
    """Return what `site.yaml` says of one camera."""
    return cloud.settings.read(camera)


@router.patch(_CAMERA)
def change_camera(camera: str, body: CameraEdit, admin: Admin, cloud: TheCloud) -> CameraSettings:
    """Change a camera in `site.yaml`. The running camera follows a moment after the reply."""
    return cloud.settings.change(admin, camera, body)


@router.delete(_CAMERA, status_code=204)
def remove_camera(camera: str, admin: Admin, cloud: TheCloud) -> None:
    """Take a camera out of `site.yaml`. Its gallery stays on its node until it expires."""
    cloud.settings.remove(admin, camera)


@router.patch("/settings/positions", status_code=204)
def move_cameras(body: Placements, admin: Admin, cloud: TheCloud) -> None:
    """Set the positions of several cameras, all or none."""
    cloud.settings.place(admin, body.cameras)


@router.get("/cameras/{camera:path}/frame")
def take_frame(camera: str, admin: Admin, cloud: TheCloud) -> CameraFrame:
    """Have a camera's node take one frame of its stream, paused or not. It is audited."""
    return cloud.cameras.frame(admin, camera)


@router.get("/plan")
def read_plan(_: Operator, cloud: TheCloud) -> Plan:
    """Return the floor plan with its picture."""
    return cloud.stores.plan.require()


@router.put("/plan")
def set_plan(body: NewPlan, admin: Admin, cloud: TheCloud) -> Plan:
    """Replace the floor plan. Saved cases keep the one that they have."""
    return cloud.stores.plan.replace(admin, body.image, cloud.settings.positions())


@router.delete("/plan", status_code=204)
def remove_plan(admin: Admin, cloud: TheCloud) -> None:
    """Remove the floor plan. The cameras keep their positions."""
    cloud.stores.plan.remove(admin)
