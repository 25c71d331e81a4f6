"""What a run is told, and what it reports."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from crosscam.tuning.check import Check
from crosscam.tuning.crops import Advance


@contextmanager
def _no_bar(description: str, total: float) -> Iterator[Advance]:
    yield lambda _: None


@dataclass(frozen=True)
class Settings:
    """How to tune, and whom to tell.

    Attributes:
        budget_s: For the whole run, the time before an interruption included.
        passes: Training ends sooner, once it has shown each crop about so many times.
        scale: The share of the original's height and width; by default, what the budget allows.
        sample: The most crops to use.
    """

    budget_s: float = 1200
    passes: float = 60
    scale: float | None = None
    seed: int = 0
    sample: int = 20_000
    say: Callable[[str], None] = lambda _: None
    bar: Callable[[str, float], AbstractContextManager[Advance]] = _no_bar


class Outcome(BaseModel):
    """How a run ended. There is a file, with a fingerprint, only if the check passed."""

    check: Check
    file: Path | None
    fingerprint: str | None
    original: str
    crops: int
    passes: float
    height: int
    width: int
    device: str
    seconds: float
