"""What an interrupted run leaves on disk: weights, and no crop or embedding."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from crosscam.arrays import Floats32, Ints64
from crosscam.backbones import Preprocessing
from crosscam.errors import InputError
from crosscam.files import write_whole

#: A sighting is familiar once it has been among the training crops for this share of a run.
_FAMILIAR_SHARE = 0.25


class Checkpoint(BaseModel):
    format: Literal[1] = 1
    #: The fingerprint of the backbone that is being tuned.
    original: str
    #: The input that is trained on, and the largest sample that the budget allowed.
    size: Preprocessing
    most_crops: int
    #: How much of the training is done, the time that all has taken, and the crops shown.
    done: float = Field(default=0, ge=0, le=1)
    spent_s: float = 0
    shown: int = 0
    weights: dict[str, Floats32] = {}
    #: The `marks` of the sightings that were trained on, and for what share of the run each was.
    marks: Ints64 = np.empty(0, np.int64)
    shares: Floats32 = np.empty(0, np.float32)

    @property
    def familiar(self) -> np.ndarray:
        return self.marks[self.shares >= _FAMILIAR_SHARE]

    def expose(self, marks: np.ndarray, share: float) -> None:
        """Note that these sightings were trained on for a further share of the run."""
        self.marks, places = np.unique(np.r_[self.marks, marks], return_inverse=True)
        added = np.full(len(marks), share)
        self.shares = np.bincount(places, np.r_[self.shares, added]).astype(np.float32)

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json().encode())


def checkpoint_of(out: Path) -> Path:
    """Return where the run that is to write `out` keeps its checkpoint."""
    return out.with_name(f"{out.name}.partial")


def read_checkpoint(path: Path, fingerprint: str) -> Checkpoint | None:
    """Return the checkpoint of an interrupted run, if there is one."""
    try:
        found = Checkpoint.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except (ValidationError, KeyError, TypeError):
        raise InputError(f"{path} is damaged: delete it to start again") from None
    if found.original != fingerprint:
        raise InputError(
            f"{path} is an interrupted tuning of {found.original}, not of {fingerprint}: "
            "delete it, or write to another file"
        )
    return found
