"""Users, their roles, and the rules for what each may see."""

from collections.abc import Collection
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

UserName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]*$", max_length=64)]


class Role(StrEnum):
    """An admin may do everything; each other role does one job."""

    ADMIN = "admin"
    OPERATOR = "operator"
    INGEST = "ingest"
    METRICS = "metrics"


class Rights(BaseModel):
    """What a user may do, and where."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    role: Role
    cameras: frozenset[Annotated[str, Field(min_length=1, max_length=256)]] | None = Field(
        default=None,
        min_length=1,
        max_length=10_000,
        fail_fast=True,
        description="The only cameras that the user may reach. Absent for all of them.",
    )

    @model_validator(mode="after")
    def _check_limit(self) -> Self:
        if self.cameras is not None and self.role in (Role.ADMIN, Role.METRICS):
            raise ValueError(f"the role {self.role} covers the whole site; leave out the cameras")
        return self


class User(Rights):
    """A named person or program."""

    name: UserName

    def sees(self, camera: str) -> bool:
        """Say whether the camera exists, as far as this user can tell."""
        return self.cameras is None or camera in self.cameras

    def may_open(
        self, owner: str, shared_with: Collection[str], evidence: Collection[str] | None
    ) -> bool:
        """Say whether the user may open a search or a case that rests on these cameras (None: all).

        Neither owning nor sharing widens a user's cameras.
        """
        if self.role is Role.ADMIN:
            return True
        if self.name != owner and self.name not in shared_with:
            return False
        return self.sees_all(evidence)

    def sees_all(self, evidence: Collection[str] | None) -> bool:
        """Say whether the user may see each of these cameras (None: the whole site)."""
        return self.cameras is None or (evidence is not None and self.cameras.issuperset(evidence))
