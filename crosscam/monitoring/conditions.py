"""What needs an admin's attention. `status`, the metrics and the alerts all read this one list."""

from collections.abc import Iterator, Sequence

from crosscam import reserve
from crosscam.camera.messages import CameraStatus
from crosscam.cases.signing import SigningKey
from crosscam.client.site_models import Condition, ConditionKind
from crosscam.config import MB, SiteConfig
from crosscam.ingest.status import FAULTS, Fault
from crosscam.retention import ClockStatus
from crosscam.site_folder import SiteFolder

HEAD = "head"
_HOUR_S, _DAY_S = 3600, 86_400
_STREAM_FAULTS: dict[Fault, tuple[ConditionKind, str]] = {
    "no_picture": ("stream_no_picture", "check the camera, its address and its password"),
    "frozen": ("stream_frozen", "restart the camera, or the recorder that passes its stream on"),
    "black": ("stream_black", "check its lens, its light and its cable"),
    "behind": ("stream_behind", "`crosscam capacity` says how many streams the node can carry"),
}


def conditions(
    folder: SiteFolder, config: SiteConfig, head: ClockStatus, cameras: Sequence[CameraStatus]
) -> list[Condition]:
    """Return the site's conditions, one for each kind and subject. Call it on the head."""
    found = [*_of_files(folder), *_of_reserve(folder, config), *_of_clock(HEAD, head)]
    for camera in cameras:
        found += _of_clock(camera.node or HEAD, camera.clock)
        if camera.damaged:
            message = f"the gallery of {camera.name}: {camera.problem}"
            found.append(Condition(kind="damaged", subject=camera.name, message=message))
        if camera.set_aside:
            message = (
                f"camera {camera.name} has set aside {camera.set_aside_count:,} of its folder's"
                f" files; replace or remove them: {'; '.join(camera.set_aside)}"
            )
            found.append(Condition(kind="files_set_aside", subject=camera.name, message=message))
        found += _of_recording(camera)
    if config.retention_s is None:
        found = [each for each in found if each.kind != "expiry_held"]
    return list({(each.kind, each.subject): each for each in found}.values())


def _of_recording(camera: CameraStatus) -> Iterator[Condition]:
    if camera.spool_overflowed:
        message = (
            f"the spool of {camera.name} was full within the last hour, which left a gap in its"
            " recording: make room on its disk, or raise limits.spool_mb"
        )
        yield Condition(kind="spool_full", subject=camera.name, message=message)
    if camera.clips_dropped:
        message = (
            f"the disk of {camera.name} was short of room within the last hour, which cost it"
            " clips: make room, or shorten `clips`"
        )
        yield Condition(kind="clips_dropped", subject=camera.name, message=message)
    if camera.recorder_down:
        message = f"nothing records the stream of {camera.name}: its node's log says why"
        yield Condition(kind="recorder_down", subject=camera.name, message=message)
    if camera.stream_fault:
        kind, advice = _STREAM_FAULTS[camera.stream_fault]
        message = f"camera {camera.name}: {FAULTS[camera.stream_fault]}: {advice}"
        yield Condition(kind=kind, subject=camera.name, message=message)


def _of_clock(node: str, clock: ClockStatus) -> Iterator[Condition]:
    if clock.step_s:
        message = (
            f"the clock of {node} was stepped by {clock.step_s:+,.0f} s, which does not count"
            " towards retention; once it is right, run `crosscam clock trust`"
        )
        yield Condition(kind="clock_stepped", subject=node, message=message)
    if clock.hold_s:
        message = (
            f"the clock of {node} says that it was off for {clock.gap_s / _DAY_S:,.1f} days, and"
            f" what that would expire is held for {clock.hold_s / _HOUR_S:.1f} more hours:"
            " correct the clock, or run `crosscam clock trust`"
        )
        yield Condition(kind="expiry_held", subject=node, message=message)


def _of_reserve(folder: SiteFolder, config: SiteConfig) -> Iterator[Condition]:
    path, full_mb = folder.cloud_dir / reserve.FILE_NAME, config.limits.reserve_mb
    if path.exists() and (left_mb := path.stat().st_size // MB) < full_mb:
        message = (
            f"the head's disk is full, and {left_mb} MB of its reserve of {full_mb} MB are left;"
            " make room before searches are refused"
        )
        yield Condition(kind="reserve_low", subject=HEAD, message=message)


def _of_files(folder: SiteFolder) -> Iterator[Condition]:
    for marker in sorted(folder.cloud_dir.glob("*.broken")):
        yield Condition(kind="damaged", subject=marker.stem, message=marker.read_text())
    if problem := SigningKey(folder.cloud_dir).problem():
        yield Condition(kind="damaged", subject="signing key", message=problem)
    for marker in sorted(folder.cloud_dir.glob("*.damaged")):
        message = (
            f"the store of {marker.stem} was damaged, and an empty one has taken its place;"
            f" delete {marker} to clear this"
        )
        yield Condition(kind="store_reset", subject=marker.stem, message=message)
    try:
        refusal = folder.refusal_file.read_text()
    except FileNotFoundError:
        return
    message = f"the site goes on with its earlier settings, and could not restart: {refusal}"
    yield Condition(kind="settings_refused", subject=folder.config_file.name, message=message)
