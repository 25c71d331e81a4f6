"""What a node must go on doing with no head and no Ray, kept in a folder of its own.

A node's supervisor reads this, so it imports nothing large.
"""

import math
import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

#: Names that folder to the processes of a node that has a keeper.
FOLDER_VARIABLE = "CROSSCAM_DUTIES"
STREAM_FILES = "streams-*.json"
EXPIRY_FILE = "expiry.json"


class Expiry(BaseModel, ser_json_inf_nan="constants"):
    """Where the node's galleries are, and how long they keep sightings and clips."""

    cameras_dir: Path
    retention_s: float | None
    clips_s: float = math.inf
    #: The folders of the cameras that are in the site.
    present: frozenset[str]

    @classmethod
    def read(cls, folder: Path) -> "Expiry | None":
        try:
            return cls.model_validate_json((folder / EXPIRY_FILE).read_bytes())
        except (OSError, ValidationError):
            return None


def duties_folder() -> Path | None:
    """Return None where no keeper runs. Cameras then record their streams themselves."""
    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named) if named else None
