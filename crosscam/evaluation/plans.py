"""Which trials an evaluation runs."""

from collections.abc import Sequence
from typing import get_args

from crosscam.errors import InputError
from crosscam.evaluation.trials import LIVE, UNSTATED, Fitting, Trial
from crosscam.search.strategy import Strategy, StrategyName

BLUR_S = 60.0
SWEEPABLE = ("alpha", "beta", "gamma0", "gamma1", "budget")
#: The strategy that a sweep uses, as in the paper's Figures 4 and 5.
_SWEPT: dict[str, StrategyName] = {
    "alpha": "oe",
    "beta": "oe",
    "gamma0": "oc",
    "gamma1": "oc",
    "budget": "default",
}


def comparison() -> list[Trial]:
    """Return every baseline, and the default under each condition that it has a target for."""
    # Tuning starts from st-ReID's own settings, and from a middling set for the paper's method.
    st_reid = Strategy(name="st-reid", alpha=2, beta=0.2)
    oe, oc, both, timed = (
        Strategy(name=name, alpha=1, beta=0.03, gamma0=1)
        for name in ("oe", "oc", "oc+oe", "time-constrained")
    )
    paper, by_time, even = (Strategy(name=name) for name in ("oc+oe", "pattern-c", "pattern-ce"))
    order, split = ("alpha", "beta"), ("gamma0",)
    trials = [
        Trial(label="Pattern-C", strategy=by_time),
        Trial(label="Pattern-CE", strategy=even, oracle=True),
        Trial(label="Pattern-CE, spare shares passed on", strategy=even),
        Trial(label="Appearance", strategy=Strategy(name="appearance")),
        Trial(label="st-ReID, tuned", strategy=st_reid, tuned=order),
        Trial(label="OE, tuned", strategy=oe, tuned=order),
        Trial(label="OC, tuned", strategy=oc, tuned=split),
        Trial(label="OC+OE, tuned", strategy=both, tuned=order + split),
        Trial(label="OC, tuned, told exact times", strategy=oc, tuned=split, oracle=True),
        Trial(label="OC+OE, the paper's settings, told exact times", strategy=paper, oracle=True),
        Trial(
            label="OC+OE, tuned, told exact times", strategy=both, tuned=order + split, oracle=True
        ),
        live(),
        Trial(label="Default"),
        Trial(label="Default, with an operator's answers", operator=True),
        Trial(label="Default, fitted with no labels", fitting=Fitting(labelled=False)),
    ]
    for blur_s, when in ((BLUR_S, f"within {BLUR_S:.0f} s"), (0.0, "exact")):
        trials += [
            Trial(label=f"Time alone, {when}", strategy=by_time, blur_s=blur_s),
            Trial(label=f"Eq. 11, tuned, {when}", strategy=timed, tuned=order, blur_s=blur_s),
            Trial(label=f"Default, {when}", blur_s=blur_s),
        ]
    return trials


def live(seed: int = 0) -> Trial:
    """Return the default strategy under the live protocol, fitted with this seed."""
    if not seed:
        return Trial(label="Default, live", fitting=LIVE)
    fitting = UNSTATED.model_copy(update={"seed": seed})
    return Trial(label=f"Default, live, seed {seed}", fitting=fitting)


def only(names: Sequence[str]) -> list[Trial]:
    """Return the trials of `comparison` that use these strategies."""
    for name in set(names).difference(get_args(StrategyName)):
        raise InputError(f"no strategy is called {name!r}: use {', '.join(get_args(StrategyName))}")
    return [trial for trial in comparison() if trial.strategy.name in names]


def sweep(text: str, names: Sequence[str] = ()) -> list[Trial]:
    """Return the trials of a sweep such as `alpha=0.1,1,10`, for each strategy in `names`.

    The other settings are the paper's, and a strategy with OC is told exact times.
    """
    setting, _, listed = text.partition("=")
    try:
        values = [(int if setting == "budget" else float)(value) for value in listed.split(",")]
    except ValueError:
        values = []
    if setting not in SWEEPABLE or not values or not all(1e-6 <= v <= 1e6 for v in values):
        raise InputError(
            f"cannot sweep {text!r}: give one of {', '.join(SWEEPABLE)}, then `=` and numbers "
            "from 1e-6 to 1e6 with commas between; a budget is a whole number"
        )
    only(names)
    trials = []
    for name in names or [_SWEPT[setting]]:
        for value in sorted(values):
            changes = {} if setting == "budget" else {setting: value}
            strategy = Strategy.model_validate({"name": name, **changes})
            trial = Trial(
                label=f"{name}, {setting} {value:g}",
                strategy=strategy,
                budget=None if changes else int(value),
                oracle=strategy.splits_by_movement,
                swept=(setting, value),
            )
            trials.append(trial)
    return trials
