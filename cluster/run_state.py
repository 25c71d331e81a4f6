"""How other commands tell whether a site is running, and what it has taken up."""

import time

from crosscam.errors import ConflictError
from crosscam.site_folder import SiteFolder


def is_running(folder: SiteFolder) -> bool:
    try:
        with folder.held():
            return False
    except ConflictError:
        return True


def config_stamp(folder: SiteFolder) -> str:
    """Return a text that changes whenever `site.yaml` does."""
    try:
        stat = folder.config_file.stat()
    except OSError:
        return ""
    return f"{stat.st_ino} {stat.st_mtime_ns} {stat.st_size}"


def mark_applied(folder: SiteFolder, stamp: str) -> None:
    """Say that the running site has taken up the `site.yaml` with this stamp."""
    if _applied(folder) != stamp:
        (folder.run_dir / "applied").write_text(stamp)


def mark_refused(folder: SiteFolder, reason: str | None) -> None:
    """Say why the running site cannot take up `site.yaml`, or with None that it can."""
    if reason is None:
        folder.refusal_file.unlink(missing_ok=True)
    else:
        folder.refusal_file.write_text(reason)


def wait_until_applied(folder: SiteFolder, timeout_s: float = 120) -> bool:
    """Wait for the running site to take up `site.yaml`, and return whether it did."""
    deadline = time.monotonic() + timeout_s
    while _applied(folder) != config_stamp(folder):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _applied(folder: SiteFolder) -> str | None:
    path = folder.run_dir / "applied"
    return path.read_text() if path.exists() else None
