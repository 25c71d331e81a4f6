"""The client's calls for cameras' settings and the floor plan."""

from collections.abc import Mapping

from crosscam.client.admin_models import (
    CameraEdit,
    CameraFrame,
    CameraSettings,
    NewCamera,
    NewPlan,
    Placement,
    Placements,
    Plan,
    Position,
)
from crosscam.client.transport import Transport, segment

_CAMERAS = "/v1/settings/cameras"


class SettingsCalls(Transport):
    """All but `plan` need an admin's token."""

    def all_camera_settings(self) -> list[CameraSettings]:
        """Return what `site.yaml` says of each camera, without secrets and paths."""
        return self.call(list[CameraSettings], "GET", _CAMERAS)

    def camera_settings(self, camera: str) -> CameraSettings:
        """Return what `site.yaml` says of one camera."""
        return self.call(CameraSettings, "GET", f"{_CAMERAS}/{segment(camera)}")

    def add_camera(self, camera: NewCamera) -> CameraSettings:
        """Add a camera. Its stream stores nothing until `paused` is set to false."""
        return self.call(CameraSettings, "POST", _CAMERAS, camera)

    def change_camera(self, camera: str, edit: CameraEdit) -> CameraSettings:
        """Change the settings that `edit` was given. `masks=()` and `zone=None` clear those."""
        content = edit.model_dump_json(exclude_unset=True).encode()
        response = self.request("PATCH", f"{_CAMERAS}/{segment(camera)}", content=content)
        return CameraSettings.model_validate_json(response.content)

    def remove_camera(self, camera: str) -> None:
        """Take a camera out of the site. Its gallery stays on its node until it expires."""
        self.request("DELETE", f"{_CAMERAS}/{segment(camera)}")

    def move_cameras(self, positions: Mapping[str, Position | None]) -> None:
        """Set the positions of several cameras, all or none. None takes one off the map."""
        moves = Placements(cameras=[Placement(camera=c, position=p) for c, p in positions.items()])
        self.request("PATCH", "/v1/settings/positions", content=moves.model_dump_json().encode())

    def frame(self, camera: str) -> CameraFrame:
        """Return one frame of a camera's stream, with its masks filled in. It is audited."""
        return self.call(CameraFrame, "GET", f"/v1/cameras/{segment(camera)}/frame")

    def plan(self) -> Plan:
        """Return the floor plan with its picture."""
        return self.call(Plan, "GET", "/v1/plan")

    def set_plan(self, image: bytes) -> Plan:
        """Replace the floor plan with the content of an image file."""
        return self.call(Plan, "PUT", "/v1/plan", NewPlan(image=image))

    def remove_plan(self) -> None:
        """Remove the floor plan. The cameras keep their positions."""
        self.request("DELETE", "/v1/plan")
