"""The Python client's methods for camera settings, the floor plan and the audit log."""

import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from crosscam.client.admin_models import AuditFilter, AuditPage, CameraEdit, NewCamera
from crosscam.errors import ConflictError, NotFoundError
from crosscam.images import encode_jpeg

NAME = "door/1 ?#."
MASKS = (((0, 0), (0.5, 0), (0.5, 1)),)


def test_a_camera_is_added_masked_cleared_moved_and_removed(local):
    admin = local.admin
    added = admin.add_camera(NewCamera(name=NAME, zone="Asia/Tokyo"))
    assert added == admin.camera_settings(NAME) == admin.all_camera_settings()[-1]
    masked = admin.change_camera(NAME, CameraEdit(masks=MASKS, version=added.version))
    assert (masked.masks, masked.zone) == (MASKS, "Asia/Tokyo")
    with pytest.raises(ConflictError):
        admin.change_camera(NAME, CameraEdit(masks=(), version=added.version))
    assert admin.change_camera(NAME, CameraEdit(zone=None)).masks == MASKS
    cleared = admin.change_camera(NAME, CameraEdit(masks=()))
    assert (cleared.masks, cleared.zone) == ((), None)
    admin.move_cameras({NAME: (3, 4), local.cameras[0]: None})
    positions = {each.name: each.position for each in admin.all_camera_settings()}
    assert (positions[NAME], positions[local.cameras[0]]) == ((3, 4), None)
    local.reload()
    with pytest.raises(NotFoundError, match="has no stream"):
        admin.frame(NAME)
    admin.remove_camera(NAME)
    assert NAME not in local.folder.load().cameras


def test_a_plan_is_set_and_removed_and_the_log_shows_it(local):
    admin = local.admin
    plan = admin.set_plan(encode_jpeg(np.zeros((40, 80, 3), np.uint8)))
    assert (admin.plan().id, admin.plan().image[8:12]) == (plan.id, b"WEBP")
    earlier = admin.check_audit()
    admin.remove_plan()
    with pytest.raises(NotFoundError):
        admin.plan()

    first, last = admin.audit_entries()
    assert admin.find_audit_entries(AuditPage(newest_first=True, limit=1)) == [last]
    assert admin.find_audit_entries(AuditPage(action=first.action)) == [first]
    assert admin.find_audit_entries(AuditPage(start=datetime.now(UTC) + timedelta(1))) == []
    assert set(admin.audit_names().actions) == {first.action, last.action}
    assert admin.check_audit(earlier.hash).length == earlier.length + 1
    with pytest.raises(ConflictError):
        admin.check_audit("0" * 63 + "1")
    table = admin.export_audit(AuditFilter(action=last.action)).decode("utf-8-sig")
    assert [row["action"] for row in csv.DictReader(io.StringIO(table))] == [last.action]
