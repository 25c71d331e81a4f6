"""Where a site keeps its files."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from crosscam.config import CameraConfig, SiteConfig
from crosscam.config_file import read_config
from crosscam.errors import ConflictError
from crosscam.files import write_whole

GALLERY_FILE = "gallery.sqlite"


@dataclass(frozen=True)
class SiteFolder:
    """The folder that holds `site.yaml`. On a cluster, each node uses the same absolute path."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path).expanduser().resolve())

    def load(self) -> SiteConfig:
        """Read and check `site.yaml`."""
        return read_config(self.config_file)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the site, so that it is neither served, restored nor re-embedded by anyone else."""
        self.run_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self.run_dir / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                raise ConflictError(f"the site in {self.path} is running; stop it first") from None
            self.url_file.unlink(missing_ok=True)
            try:
                yield
            finally:
                self.url_file.unlink(missing_ok=True)

    @property
    def config_file(self) -> Path:
        return self.path / "site.yaml"

    @property
    def token_file(self) -> Path:
        """The first administrator's token."""
        return self.path / "token"

    @property
    def cloud_dir(self) -> Path:
        """The head's state: searches, users, the audit log, cases."""
        return self.path / "cloud"

    @property
    def model_file(self) -> Path:
        return self.cloud_dir / "model.npz"

    @property
    def cameras_dir(self) -> Path:
        return self.path / "cameras"

    @property
    def run_dir(self) -> Path:
        """What only a running site needs; it is left out of backups."""
        return self.path / "run"

    @property
    def coming_model_file(self) -> Path:
        """Holds a new site model while the cameras get ready for it."""
        return self.run_dir / "coming-model.npz"

    @property
    def url_file(self) -> Path:
        """Holds the site's address while it is running."""
        return self.run_dir / "url"

    @property
    def certificate_file(self) -> Path:
        """Holds the certificate that the running site shows, if it uses TLS."""
        return self.run_dir / "certificate.pem"

    @property
    def refusal_file(self) -> Path:
        """Says why the running site has not taken up `site.yaml`, while that is so."""
        return self.run_dir / "refused"

    def certificate(self) -> Path | None:
        """Return the file by which a client on the head knows the site, whatever its name."""
        return self.certificate_file if self.certificate_file.exists() else None

    def camera_dir(self, camera: str) -> Path:
        """Return a folder that is the camera's alone, whatever characters its name has."""
        return self.cameras_dir / _file_name(camera)

    def gallery_file(self, camera: str) -> Path:
        return self.camera_dir(camera) / GALLERY_FILE

    def establish(self, camera: str, settings: CameraConfig) -> None:
        """Note, on the head, that a camera has a gallery, and how to read it once it is removed."""
        lasting = settings.model_dump(include={"node", "zone", "position", "clock_offset_s"})
        marker, text = self._marker(camera), json.dumps({camera: lasting})
        if not marker.exists() or marker.read_text() != text:
            write_whole(marker, text.encode(), durable=False)

    def forget_gallery(self, camera: str) -> None:
        """Let a camera whose gallery is gone start an empty one."""
        self._marker(camera).unlink(missing_ok=True)

    def galleries_stamp(self) -> int:
        """Return a number that changes before any camera starts an empty gallery for a lost one."""
        folder = self.cloud_dir / "galleries"
        return folder.stat().st_mtime_ns if folder.is_dir() else 0

    def established(self, cameras: Iterable[str]) -> frozenset[str]:
        """Return those of `cameras` that have had a gallery."""
        found = self._markers()
        return frozenset(camera for camera in cameras if _file_name(camera) in found)

    def removed(self, cameras: Iterable[str]) -> dict[str, CameraConfig]:
        """Return the cameras that have had a gallery, but are not among `cameras`."""
        names = sorted(self._markers().difference(map(_file_name, cameras)))
        texts = ((self.cloud_dir / "galleries" / name).read_text() for name in names)
        return {
            camera: CameraConfig.model_validate(settings)
            for text in texts
            for camera, settings in json.loads(text or "{}").items()
        }

    def _markers(self) -> set[str]:
        folder = self.cloud_dir / "galleries"
        names = os.listdir(folder) if folder.is_dir() else ()  # noqa: PTH208
        return {name for name in names if not name.endswith(".new")}

    def _marker(self, camera: str) -> Path:
        return self.cloud_dir / "galleries" / _file_name(camera)


@cache
def _file_name(camera: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "_", camera.lower())[:40]
    return f"{readable}-{hashlib.sha256(camera.encode()).hexdigest()[:12]}"
