"""Strategies: how each camera orders its sightings, and how the budget is split."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

StrategyName = Literal[
    "default",
    "appearance",
    "pattern-c",
    "pattern-ce",
    "st-reid",
    "oc",
    "oe",
    "oc+oe",
    "time-constrained",
]
Order = Literal["log-odds", "cosine", "time", "histogram", "joint", "pattern-bank"]
Split = Literal["bids", "even", "dacm"]

_RECIPES: dict[StrategyName, tuple[Order, Split]] = {
    "default": ("log-odds", "bids"),
    "appearance": ("cosine", "bids"),
    "pattern-c": ("time", "bids"),
    "pattern-ce": ("cosine", "even"),
    "st-reid": ("histogram", "even"),
    "oc": ("cosine", "dacm"),
    "oe": ("joint", "even"),
    "oc+oe": ("joint", "dacm"),
    "time-constrained": ("pattern-bank", "dacm"),
}


class Strategy(BaseModel):
    """A strategy and its settings. The numbers default to the paper's."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: StrategyName = "default"
    alpha: float = Field(
        default=0.1, ge=1e-6, le=1e6, description="Eq. 10: the cost of an odd delay"
    )
    beta: float = Field(default=0.1, ge=1e-6, le=1e6, description="Eq. 10: how soon a delay is odd")
    gamma0: float = Field(
        default=0.01, ge=1e-6, le=1e6, description="Eq. 9: larger splits more evenly"
    )
    gamma1: float = Field(default=0.01, ge=1e-6, le=1e6, description="Eq. 9: cancels out")
    without: frozenset[Literal["own-visit-last", "trail", "waves"]] = Field(
        default=frozenset(), description="Parts of the default strategy to leave out"
    )

    @property
    def order(self) -> Order:
        """What a camera sorts its sightings by."""
        return _RECIPES[self.name][0]

    @property
    def split(self) -> Split:
        """How the budget is divided: by the best bids, or before any camera has looked."""
        return _RECIPES[self.name][1]

    @property
    def calibrated(self) -> bool:
        """Whether it scores by the site model's log-odds, and so can state probabilities."""
        return self.order == "log-odds"

    @property
    def follows_trail(self) -> bool:
        return self.calibrated and "trail" not in self.without

    @property
    def asks_in_waves(self) -> bool:
        return self.calibrated and "waves" not in self.without

    @property
    def puts_own_visit_last(self) -> bool:
        return "own-visit-last" not in self.without

    @property
    def splits_beforehand(self) -> bool:
        """Whether each camera gets a share of the budget before any has looked."""
        return self.split != "bids"

    @property
    def splits_by_movement(self) -> bool:
        return self.split == "dacm"

    @property
    def offline_only(self) -> bool:
        """Whether it uploads whole galleries, which a live site must refuse."""
        return self.name == "pattern-c"
