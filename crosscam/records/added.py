"""A camera's account of a batch of sightings."""

from dataclasses import dataclass, field

from crosscam.records.validation import Refusal


@dataclass(frozen=True)
class Added:
    """What became of a batch. The stored rows are durable and searchable."""

    stored: int = 0
    #: Rows that were there already, with the same content.
    duplicates: int = 0
    #: Rows that were erased before, and stay so.
    erased: int = 0
    refused: list[Refusal] = field(default_factory=list)
    #: How many of `refused` have the id of a stored sighting, but other content.
    conflicts: int = 0
