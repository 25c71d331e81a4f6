"""Results grouped into the visits that an operator judges."""

from collections.abc import Iterable

from crosscam.client.models import Result, Verdict, Visit


def group_visits(results: Iterable[Result]) -> list[Visit]:
    """Return the visits that results belong to, in the order of their first results."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.visit, []).append(result)
    return [_visit(group) for group in groups.values()]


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
