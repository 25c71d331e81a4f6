"""The bodies by which `crosscam tune` draws a site's crops."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from crosscam.client.wire import Model, Name

MOST_SAMPLED = 50_000
MOST_CROPS_A_CALL = 500


class TuningSample(Model):
    """A request for the sightings of a few periods that all cameras share."""

    limit: int = Field(default=20_000, ge=1, le=MOST_SAMPLED)
    seed: int = Field(default=0, ge=0, lt=2**32)


class SightingIds(Model):
    """Some stored sightings."""

    ids: dict[Name, Annotated[list[Name], Field(fail_fast=True)]]
    """By camera."""

    def count(self) -> int:
        return sum(map(len, self.ids.values()))

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.count() > MOST_SAMPLED:
            raise ValueError(f"name at most {MOST_SAMPLED:,} sightings")
        return self
