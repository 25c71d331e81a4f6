"""An admin's edits of the cameras. They go into `site.yaml`, which the running site follows."""

import hashlib
import json
from typing import Any, Literal

from crosscam.access.audit import AuditLog
from crosscam.access.roles import User
from crosscam.client.admin_models import (
    CameraEdit,
    CameraSettings,
    NewCamera,
    Placement,
    StreamFields,
)
from crosscam.config import CameraConfig, SiteConfig
from crosscam.errors import ConflictError, InputError, NotFoundError
from crosscam.site_file import SiteEditor, editing
from crosscam.site_folder import SiteFolder
from crosscam.stream_address import StreamAddress
from crosscam.yaml_edits import Changes

_SOURCES: tuple[Literal["url", "url_env", "folder"], ...] = ("url", "url_env", "folder")


class CameraSettingsEditor:
    """Each edit is in the audit log before it is in the file, and without its secrets."""

    def __init__(self, folder: SiteFolder, audit: AuditLog) -> None:
        self._folder, self._audit = folder, audit

    def all(self) -> list[CameraSettings]:
        return [_described(*each) for each in self._folder.load().cameras.items()]

    def read(self, name: str) -> CameraSettings:
        return _described(name, written_camera(self._folder.load(), name))

    def positions(self) -> list[tuple[float, float]]:
        return [each.position for each in self._folder.load().cameras.values() if each.position]

    def add(self, admin: User, new: NewCamera) -> CameraSettings:
        with editing(self._folder) as editor:
            cameras = editor.current.config.cameras
            if new.name in cameras:
                raise ConflictError(f"the site has a camera {new.name} already")
            if new.node not in {None, *(camera.node for camera in cameras.values())}:
                raise InputError(f"no camera of the site is on a node {new.node!r}")
            address = _address(new, None)
            settings = {
                **new.model_dump(mode="json", include={"node", "zone", "position", "masks"}),
                "source": address and {"url": address.url},
                "paused": address is not None,
            }
            given = {key: value for key, value in settings.items() if value}
            return self._save(editor, admin, "add camera", new.name, {(): given})

    def change(self, admin: User, name: str, edit: CameraEdit) -> CameraSettings:
        """Make an edit. One that would change nothing, as a repeated one, is no conflict."""
        with editing(self._folder) as editor:
            camera = written_camera(editor.current.config, name)
            before, changes = _described(name, camera), _changes(camera, edit)
            if not changes:
                return before
            if edit.version not in (None, before.version):
                raise ConflictError(
                    f"someone else has changed {name} meanwhile; look at its settings again"
                )
            return self._save(editor, admin, "change camera", name, changes)

    def remove(self, admin: User, name: str) -> None:
        with editing(self._folder) as editor:
            written_camera(editor.current.config, name)
            new = editor.current.changed({("cameras", name): None})
            self._audit.record(admin.name, "remove camera", camera=name)
            editor.save(new)

    def place(self, admin: User, placements: list[Placement]) -> None:
        with editing(self._folder) as editor:
            config = editor.current.config
            wanted = {each.camera: each.position for each in placements}
            moved = {
                name: to
                for name, to in wanted.items()
                if written_camera(config, name).position != to
            }
            if moved:
                new = editor.current.changed(
                    {("cameras", name, "position"): to for name, to in moved.items()}
                )
                self._audit.record(admin.name, "move cameras", positions=moved)
                editor.save(new)

    def _save(
        self, editor: SiteEditor, admin: User, action: str, name: str, changes: Changes
    ) -> CameraSettings:
        """`changes` have their places from the camera's own section."""
        new = editor.current.changed({("cameras", name, *at): to for at, to in changes.items()})
        before, after = editor.current.config.cameras.get(name, CameraConfig()), new.config.cameras
        self._audit.record(admin.name, action, camera=name, **_difference(before, after[name]))
        editor.save(new)
        return _described(name, after[name])


def written_camera(config: SiteConfig, name: str) -> CameraConfig:
    if name not in config.cameras:
        raise NotFoundError(f"the site has no camera {name!r}")
    return config.cameras[name]


def _stored_address(camera: CameraConfig) -> StreamAddress | None:
    url = camera.source and camera.source.url
    return StreamAddress.stored(url.get_secret_value()) if url else None


def _address(fields: StreamFields, stored: StreamAddress | None) -> StreamAddress | None:
    """Return the address that `fields` ask for; None if they say nothing of it."""
    if (fields.address, fields.user, fields.password) == (None, None, None):
        return None
    address = (
        stored if fields.address is None else StreamAddress.given(fields.address).after(stored)
    )
    if address is None:
        raise InputError("a user or a password needs an address")
    return address.with_login(fields.user, fields.password)


def _changes(camera: CameraConfig, edit: CameraEdit) -> Changes:
    wanted = {
        key: getattr(edit, key) for key in edit.model_fields_set & {"masks", "zone", "position"}
    }
    if edit.paused is not None:
        wanted["paused"] = edit.paused
    changes: dict[tuple[str, ...], Any] = {}
    stored = _stored_address(camera)
    if (address := _address(edit, stored)) and address != stored:
        if camera.source and not stored:
            raise ConflictError("this camera's source can be changed only in site.yaml")
        changes["source", "url"] = address.url
        if not (stored and address.same_stream(stored)):
            if edit.paused is False:
                raise InputError("a new address is paused at first; start it in a second request")
            wanted["paused"] = True
    differing = {key: value for key, value in wanted.items() if value != getattr(camera, key)}
    return changes | {(key,): value or None for key, value in differing.items()}


def _described(name: str, camera: CameraConfig) -> CameraSettings:
    source, address = camera.source, _stored_address(camera)
    label = source.label if source and address else None
    guarded = json.dumps([label, camera.masks, camera.zone, camera.paused])
    return CameraSettings(
        name=name,
        source=next((kind for kind in _SOURCES if getattr(source, kind, None)), None),
        address=label,
        has_password=bool(address and address.password),
        version=hashlib.sha256(guarded.encode()).hexdigest()[:16],
        **camera.model_dump(include={"paused", "masks", "zone", "position", "node"}),
    )


def _difference(before: CameraConfig, after: CameraConfig) -> dict[str, Any]:
    """Return what the audit log says of an edit: the new value of each setting that it changed."""
    keys = ("paused", "masks", "zone", "position", "node")
    details = {
        key: getattr(after, key) for key in keys if getattr(after, key) != getattr(before, key)
    }
    old, new = _stored_address(before), _stored_address(after)
    if new and after.source and not (old and new.same_stream(old)):
        details["address"] = after.source.label
    logins = [(each.user, each.password) if each else ("", "") for each in (old, new)]
    if logins[0] != logins[1]:
        details["login"] = "set" if any(logins[1]) else "dropped"
    return details
