"""Remember how far `crosscam ingest` got in a recording, so that it can resume."""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError


class _Saved(BaseModel):
    format: int = 1
    offset_s: float


class Bookmark:
    """A file in the user's cache that exists only while an ingest is unfinished.

    Losing it costs time and nothing else, since sightings that are sent again change nothing.

    Args:
        files: The inputs. A change to one makes this another bookmark.
        settings: Whatever else decides the sightings, and where they go.
    """

    def __init__(self, files: list[Path], settings: list[object]) -> None:
        stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        name = hashlib.sha256(ascii([stamps, settings]).encode()).hexdigest()[:32]
        self._path = platformdirs.user_cache_path("crosscam") / "bookmarks" / f"{name}.json"

    def load(self) -> float | None:
        """Return the offset up to which everything is stored."""
        try:
            return _Saved.model_validate_json(self._path.read_bytes()).offset_s
        except (OSError, ValidationError):
            return None

    def save(self, offset_s: float) -> None:
        """Note that everything up to this offset is stored."""
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(_Saved(offset_s=offset_s).model_dump_json())

    def clear(self) -> None:
        """Forget the offset."""
        with suppress(OSError):
            self._path.unlink()
