"""Deal faults one after another, and check the site after each."""

import random
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.mixed_faults.checks import RECOVERY_S, eventually, losses
from benchmarks.mixed_faults.deck import CAMERA_FAULTS, DECK, Faults
from benchmarks.mixed_faults.machine import DEADLINE_S, Machine
from benchmarks.mixed_faults.users import Users
from benchmarks.site_under_load import processes

_CALM_S = 10.0


@dataclass
class Outcome:
    """A run stops at the first fault that does harm."""

    dealt: Counter[str] = field(default_factory=Counter)
    harm: list[str] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)
    #: For each kind, the longest time from the fault until every job had been served.
    recovery_s: dict[str, float] = field(default_factory=dict)
    #: The rounds before the first fault and after clock steps, which stop no process.
    usual_rounds_s: list[float] = field(default_factory=list)
    camera_fault_rounds_s: list[float] = field(default_factory=list)

    def figures(self) -> dict[str, object]:
        usual, faulted = self.usual_rounds_s, self.camera_fault_rounds_s
        return {
            "faults": self.dealt.total(),
            **{
                f"{kind}: count, longest recovery, s": f"{count}, {self.recovery_s[kind]:.1f}"
                for kind, count in sorted(self.dealt.items())
            },
            **dict(sorted(self.totals.items())),
            "usual round: median, longest, s": f"{statistics.median(usual):.2f}, {max(usual):.2f}",
            "longest round under a camera's fault, s": f"{max(faulted, default=0):.2f}",
        }


def run(scratch: Path, faults: int, seed: int, minutes: float) -> Outcome:
    """Deal up to `faults`, and begin none after `minutes`."""
    outcome, rng, deck = Outcome(), random.Random(seed), list[str]()
    end = time.monotonic() + 60 * minutes
    with Machine(scratch) as machine:
        machine.start()
        with Users(machine, seed) as users:
            dealer, began = Faults(machine, users, rng), _recover(machine, users)
            time.sleep(_CALM_S)
            outcome.usual_rounds_s = _rounds(users, began)
            while outcome.dealt.total() < faults and not outcome.harm and time.monotonic() < end:
                deck = deck or rng.sample([*DECK], sum(DECK.values()), counts=[*DECK.values()])
                kind = deck.pop()
                try:
                    _deal(kind, dealer, machine, users, outcome)
                except TimeoutError as error:
                    outcome.harm.append(f"{kind}: {error}")
                outcome.harm += users.harm
            known = users.acknowledged
            outcome.totals = known.totals + Counter(
                cases=len(known.cases), audited=len(known.audit)
            )
        if outcome.harm:
            print(machine.site.log.read_text()[-4000:], file=sys.stderr)
    allowed_s = max(outcome.usual_rounds_s) + DEADLINE_S
    if slow := [seconds for seconds in outcome.camera_fault_rounds_s if seconds > allowed_s]:
        outcome.harm.append(
            f"{len(slow)} rounds under a camera's fault took over {allowed_s:.2f} s"
        )
    return outcome


def _deal(kind: str, dealer: Faults, machine: Machine, users: Users, outcome: Outcome) -> None:
    began = time.monotonic()
    outcome.dealt[kind] += 1
    outcome.recovery_s.setdefault(kind, 0)
    getattr(dealer, kind)()
    took_s = _recover(machine, users) - began
    outcome.recovery_s[kind] = max(outcome.recovery_s[kind], took_s)
    if kind.startswith("kill") and took_s > RECOVERY_S:
        outcome.harm.append(f"{kind}: requests failed for {took_s:.0f} s")
    with users.paused():
        rounds_s = _rounds(users, began)
        if kind in CAMERA_FAULTS:
            outcome.camera_fault_rounds_s += rounds_s
        elif kind == "step_clock":
            outcome.usual_rounds_s += rounds_s
        (found,) = eventually("the checks", lambda: [list(losses(machine, users.acknowledged))])
    outcome.harm += [f"{kind}: {loss}" for loss in found]
    figures = f"served after {took_s:.1f} s, longest round {max(rounds_s, default=0):.2f} s"
    print(f"{outcome.dealt.total()} {kind}: {figures}", file=sys.stderr)


def _recover(machine: Machine, users: Users) -> float:
    """Wait until the site is whole again, and return when its users were first served."""
    dealt = time.monotonic()
    eventually("every job is served", lambda: users.served_since(dealt))
    served = time.monotonic()
    eventually("every camera is up", lambda: all(c.healthy for c in machine.client.cameras()))
    eventually("two replicas run", lambda: len(processes(machine.site)["replica"]) == 2)
    eventually("the cloud actor runs", lambda: processes(machine.site)["cloud"])
    return served


def _rounds(users: Users, since: float) -> list[float]:
    return [ended - began for began, ended in users.rounds if began > since]
