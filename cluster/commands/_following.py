"""Following a search at the terminal: each alert as it is raised."""

from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from cluster.commands import _rounds
from cluster.commands._output import inert, note
from cluster.commands.status import local_time
from crosscam.errors import CrosscamError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from cluster.commands._session import Session
    from crosscam.client.follow_models import Alert, FollowInfo

_ENDS = {
    "expired": "its time ran out",
    "stopped": "it was stopped",
    "closed": "its search was closed",
    "access": "its owner may no longer open its search",
}


def follow(session: "Session", search_id: str, reason: str, duration_s: float | None) -> None:
    """Start or renew a follow, and print its alerts until it ends or the user presses Ctrl-C."""
    from crosscam.client.follow_models import Alert, FollowInfo

    client = session.client
    ends = local_time(client.follow(search_id, reason, duration_s).ends, client.site().zone)
    note(f"Following until {ends}. Press Ctrl-C to stop.")
    _say_where_next(session, search_id)
    troubles: list[str] = []
    try:
        for event in client.events(search_id, images=session.save is not None):
            if isinstance(event, Alert):
                _show(session, event)
            elif isinstance(event, FollowInfo):
                before, troubles = troubles, _troubles(event)
                for sentence in (each for each in troubles if each not in before):
                    note(inert(sentence))
            else:
                note(f"Waiting for the site, which will have kept the alerts: {event}")
    except (KeyboardInterrupt, typer.Abort):
        with suppress(CrosscamError):  # It ends by itself in time.
            client.end_follow(search_id)


def _show(session: "Session", alert: "Alert") -> None:
    from crosscam.client.models import Answers

    result = alert.result
    if session.save:
        _rounds.save_crops([result], session.save)
    if session.quiet:
        typer.echo(alert.model_dump_json(exclude={"result": {"image"}}))
        return
    time = local_time(result.time, session.zones.get(result.camera, "UTC"))
    chance = "" if result.probability is None else f", chance {_rounds.chance(result.probability)}"
    typer.echo(inert(f"Alert {result.rank}: {result.camera} at {time}{chance}, id {result.id}"))
    if session.ask and not result.verdict:
        word = typer.prompt("Is it the target? y, n, or Enter to leave it", "", show_default=False)
        if group := {"y": "confirm", "n": "reject"}.get(word.strip().lower()[:1]):
            session.client.answer(alert.search_id, Answers.model_validate({group: [result.ref]}))
    _say_where_next(session, alert.search_id)


def _say_where_next(session: "Session", search_id: str) -> None:
    try:
        places = [] if session.quiet else session.client.where_next(search_id).places
    except (UnavailableError, NotFoundError):  # The stream tells of both.
        return
    if places:
        named = [
            f"{place.camera} ({_rounds.chance(place.probability)}) at about"
            f" {local_time(place.expected, session.zones.get(place.camera, 'UTC'))}"
            for place in places
        ]
        note(inert(f"Where next: {'; '.join(named)}"))


def _troubles(follow: "FollowInfo") -> list[str]:
    sentences = {
        f"The follow has ended: {_ENDS.get(follow.ended or '')}.": follow.ended,
        f"The follow is paused. {follow.paused}": follow.paused,
        f"These cameras will catch up later: {_rounds.some(follow.missing)}": follow.missing,
        "Some likely visits are waiting for the budget, or for their camera.": follow.waiting,
    }
    return [sentence for sentence, holds in sentences.items() if holds]
