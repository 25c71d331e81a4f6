"""Results grouped into the visits that an operator judges."""

from collections.abc import Collection, Iterable

from crosscam.client.models import Result, Verdict, Visit

#: An unanswered visit counts as a likely match from this probability, as in the console.
_LIKELY = 0.5


def group_visits(results: Iterable[Result]) -> list[Visit]:
    """Return the visits that results belong to, in the order of their first results."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.visit, []).append(result)
    return [_visit(group) for group in groups.values()]


def likely_visits(results: Collection[Result]) -> set[str]:
    """Return the unanswered visits that are likely, or that raised an alert."""
    alerted = {result.visit for result in results if result.alert}
    return {
        each.visit
        for each in group_visits(results)
        if not each.verdict and (each.visit in alerted or (each.probability or 0) >= _LIKELY)
    }


def visit_number(result: Result) -> int:
    """Return the number by which the round loop knows a result's visit."""
    return int(result.visit.rpartition("/")[2], 16)


def _visit(results: list[Result]) -> Visit:
    times = [result.time for result in results]
    chances = [result.probability for result in results if result.probability is not None]
    return Visit(
        visit=results[0].visit,
        camera=results[0].camera,
        start=min(times),
        end=max(times),
        ids=[result.id for result in results],
        probability=max(chances, default=None),
        verdict=_verdict({result.verdict for result in results}),
    )


def _verdict(verdicts: set[Verdict | None]) -> Verdict | None:
    if "confirmed" in verdicts:
        return "confirmed"
    return "rejected" if verdicts == {"rejected"} else None
