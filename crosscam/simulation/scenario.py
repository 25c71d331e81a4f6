"""What to simulate."""

from dataclasses import dataclass
from enum import StrEnum

from crosscam.errors import InputError

MAX_CAMERAS = 20_000
MAX_SIGHTINGS = 20_000_000
HEADING = 1.5


class Hazard(StrEnum):
    """Something that a live site has and a benchmark lacks."""

    FALSE_DETECTIONS = "false-detections"
    FIXTURES = "fixtures"  # parked cars and posters
    STAFF = "staff"  # people who stay all day
    UNEVEN = "uneven"  # cameras that miss most of those who pass


@dataclass(frozen=True)
class Scenario:
    """The size of a simulated site and of its history. Equal scenarios give equal sightings.

    Attributes:
        sightings: Rows in the gallery split.
        hours: Length of the gallery's history, which begins at `start` (UTC seconds).
        train_sightings: Rows in the train split. They show other walkers, in the time just
            before `start`, at the same mean traffic.
        queries: Rows in the query split, each of another walker who is in the gallery.
        dimension: Length of the synthetic embeddings.
        noise: Scale of the synthetic embeddings' errors; more is a weaker backbone.
        hazards: These add rows to the gallery and train splits, or take rows from them.
        heading: How firmly walkers keep their heading: the log of how much more they like a
            street straight ahead than one to the side.
    """

    cameras: int = 8
    sightings: int = 2_000
    hours: float = 2.0
    train_sightings: int = 2_000
    queries: int = 50
    seed: int = 0
    start: float = 1_736_157_600.0  # Monday 2025-01-06, 10:00 UTC
    dimension: int = 256
    noise: float = 1.0
    hazards: frozenset[Hazard] = frozenset()
    heading: float = HEADING

    def __post_init__(self) -> None:
        limits = {
            "cameras": (2, MAX_CAMERAS),
            "sightings": (1, MAX_SIGHTINGS),
            "hours": (0.01, 24 * 366),
            "train_sightings": (0, MAX_SIGHTINGS),
            "queries": (0, MAX_SIGHTINGS),
            "seed": (0, 2**63),
            "dimension": (2, 4096),
            "noise": (0, 100),
            "heading": (0, 20),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from {least} to {most:,}: {getattr(self, name)}")
