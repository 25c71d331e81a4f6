"""What the head tells the rest of a running site: the roster, and the site model in use.

Both are files on the head, so a process that restarts finds the present state.
"""

import hashlib
import pickle
import time
from contextlib import suppress
from pathlib import Path

from crosscam.camera.roster import Roster
from crosscam.files import write_whole
from crosscam.site_folder import SiteFolder

_VERSION_BYTES = 8


class Publication:
    """One process's view of the roster. Only `crosscam serve` writes its owner-only file."""

    def __init__(self, folder: SiteFolder) -> None:
        self._path: Path = folder.run_dir / "roster"
        self._latest: tuple[bytes, Roster] | None = None

    def publish(self, roster: Roster) -> None:
        version = time.monotonic_ns().to_bytes(_VERSION_BYTES)
        write_whole(self._path, version + pickle.dumps(roster), durable=False)

    def roster(self) -> Roster:
        """Return the latest, which is the same object until another is published."""
        with self._path.open("rb", buffering=0) as file:
            version, latest = file.read(_VERSION_BYTES), self._latest
            if latest is None or latest[0] != version:
                latest = self._latest = version, pickle.loads(file.read())
        return latest[1]


def model_unless(folder: SiteFolder, held: str, coming: bool) -> bytes | None:
    """Return the file of the site model in use, or of the `coming` one.

    It is empty if there is no such model, and None if `held` is its SHA-256.
    """
    content = b""
    with suppress(FileNotFoundError):
        content = (folder.coming_model_file if coming else folder.model_file).read_bytes()
    return None if hashlib.sha256(content).hexdigest() == held else content
