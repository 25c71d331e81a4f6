"""The conditions under which a strategy is run."""

from pydantic import BaseModel, ConfigDict

from crosscam.search.strategy import Strategy, StrategyName

_SPLIT_EVENLY: dict[StrategyName, StrategyName] = {"oc": "pattern-ce", "oc+oe": "oe"}


class Fitting(BaseModel):
    """How a site model is fitted: on what, and a part that it leaves out."""

    model_config = ConfigDict(frozen=True)

    #: On the gallery, as a site fits itself, or else on the train split.
    live: bool = False
    labelled: bool = True
    seed: int = 0
    without: str | None = None
    #: Histograms by two cameras take the place of DaCM, which is left out.
    two_cameras: bool = False
    probabilities: bool = True


LIVE = Fitting(live=True, labelled=False)
UNSTATED = Fitting(live=True, labelled=False, probabilities=False)


class Trial(BaseModel):
    """A strategy, and what it is given besides the query's embedding, camera and time."""

    model_config = ConfigDict(frozen=True)

    label: str
    strategy: Strategy = Strategy()
    #: Three crops for each camera if None.
    budget: int | None = None
    fitting: Fitting = Fitting()
    #: A truthful operator answers on every upload before the next round.
    operator: bool = False
    #: The target time is a true match's, moved by up to this much. None gives no target time.
    blur_s: float | None = None
    #: Rounds are the paper's Eq. 1: a match's place in its camera over that camera's share, which
    #: may be a fraction and is never passed on. OC is told each true match's exact time.
    oracle: bool = False
    #: The settings that are chosen on held-out training identities.
    tuned: tuple[str, ...] = ()
    #: The setting and its value, if this is one point of a sweep.
    swept: tuple[str, float] | None = None

    def as_run(self) -> "Trial":
        """Return only what bears on the round loop, so that like trials can share their searches.

        An oracle needs no more than each camera's order, which no split of the budget changes.
        """
        strategy = self.strategy
        if self.oracle:
            strategy = strategy.model_copy(
                update={"name": _SPLIT_EVENLY.get(strategy.name, strategy.name)}
            )
        used = {name: getattr(strategy, name) for name in settings_used(strategy)}
        plain = Strategy.model_validate(
            {"name": strategy.name, "without": strategy.without, **used}
        )
        idle = {"label": "", "oracle": False, "tuned": (), "swept": None}
        return self.model_copy(update={"strategy": plain, **idle})


def settings_used(strategy: Strategy) -> list[str]:
    """Return the numbers that a strategy reads."""
    joint = strategy.order in ("histogram", "joint", "pattern-bank")
    return ["alpha", "beta"] * joint + ["gamma0", "gamma1"] * strategy.splits_by_movement
