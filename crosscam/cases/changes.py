"""The changes that users make to a case. Each that changes anything is noted in its history."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from crosscam.access.audit import Entry
from crosscam.access.roles import User
from crosscam.cases.sources import without_secrets
from crosscam.cases.stops import local_time
from crosscam.cases.store import StoredCase, require_owner
from crosscam.client.case_models import Action, CaseChange, Coverage, Match, VisitNote
from crosscam.client.models import Result
from crosscam.client.open_search_models import SearchDetail
from crosscam.client.wire import SightingRef
from crosscam.errors import NotFoundError, TooLargeError

MOST_CHANGES = 10_000

Name = tuple[str, str]


class Answer(NamedTuple):
    """A verdict, as the audit log has it: `confirmed`, `rejected` or `undone`."""

    verdict: str
    user: str
    time: datetime


def name_of(sighting: Result | SightingRef) -> Name:
    return sighting.camera, sighting.id


def latest_answers(newest_first: Iterable[Entry]) -> dict[Name, Answer]:
    answers: dict[Name, Answer] = {}
    for entry in newest_first:
        time = datetime.fromisoformat(entry.time)
        for verdict in ("confirmed", "rejected", "undone"):
            for each in entry.details.get(verdict, ()):
                answers.setdefault((each["camera"], each["id"]), Answer(verdict, entry.user, time))
    return answers


def take_answers(
    case: StoredCase, user: User, search: SearchDetail, answers: Mapping[Name, Answer]
) -> None:
    """Bring a case up to date with a search, of which `answers` are the ones given in it.

    What a reopened search only took over from the case changes nothing, so that two people's
    searches do not undo each other.
    """
    held = {name_of(match): match for match in case.matches}
    rejected = {name_of(result): result for result in case.resumption.rejected}
    added, removed = [], []
    for result in search.results:
        name = name_of(result)
        answer, match = answers.get(name), held.get(name)
        if search.case_id and not answer:
            continue
        if result.verdict == "confirmed":
            if not match:
                added.append(held.setdefault(name, _match(result, search.search_id, answer)))
        elif match and answer and answer.time >= (match.confirmed_at or case.saved):
            require_owner(user, case, "take a match out of this case")
            removed.append(held.pop(name))
        rejected.pop(name, None)
        if result.verdict == "rejected" and name not in held:
            rejected[name] = result.model_copy(update={"image": None, "source": None})

    case.matches = sorted(held.values(), key=lambda match: match.time)
    case.match_count, case.resumption.rejected = len(held), list(rejected.values())
    searches = {each.search_id: each for each in (*case.searches, _coverage(search))}
    case.searches = list(searches.values())
    if not case.history:
        _log(case, user, "save", _saving(case, added))
        return
    if added:
        _log(case, user, "add", f"Added {_listed(case, added)}.")
    if removed:
        _log(case, user, "remove", f"Removed {_listed(case, removed)}.")
        _drop_leftovers(case, {each.visit for each in removed} - {m.visit for m in case.matches})


def begin_history(case: StoredCase) -> None:
    """Give a case that was saved without a history the one step of it that is known."""
    text = _saving(case, case.matches)
    case.history = [CaseChange(time=case.saved, user=case.owner, action="save", text=text)]


def set_note(case: StoredCase, user: User, note: VisitNote) -> None:
    first = next((match for match in case.matches if match.visit == note.visit), None)
    if first is None:
        raise NotFoundError(f"the case has no visit {note.visit!r}")
    if note.text == case.visit_notes.get(note.visit, ""):
        return
    if note.text:
        case.visit_notes[note.visit] = note.text
        _log(case, user, "note", f"Noted on {_place(case, first)}: {note.text}")
    else:
        del case.visit_notes[note.visit]
        _log(case, user, "note", f"Removed the note on {_place(case, first)}.")


def set_shares(case: StoredCase, user: User, names: Iterable[str]) -> None:
    require_owner(user, case, "share this case")
    if (users := sorted(set(names))) != case.shared_with:
        case.shared_with = users
        _log(case, user, "share", f"Shared the case with {', '.join(users) or 'nobody'}.")


def log_fetching(case: StoredCase, user: User, clips: int, crops: int) -> None:
    if clips or crops:
        text = f"Fetched {_count(clips, 'clip')}, and the sources of {_count(crops, 'crop')}."
        _log(case, user, "fetch", text)


def _log(case: StoredCase, user: User, action: Action, text: str) -> None:
    """Add to the history. However long that is, a case can still be kept from someone."""
    if len(case.history) >= MOST_CHANGES and action != "share":
        raise TooLargeError(f"a case takes at most {MOST_CHANGES:,} changes")
    change = CaseChange(time=datetime.now(UTC), user=user.name, action=action, text=text)
    case.history.append(change)


def _match(result: Result, search_id: str, answer: Answer | None) -> Match:
    match = Match.model_validate(result)
    match.search_id, match.source = search_id, result.source and without_secrets(result.source)
    if answer and answer.verdict == "confirmed":
        match.confirmed_by, match.confirmed_at = answer.user, answer.time
    return match


def _coverage(search: SearchDetail) -> Coverage:
    return Coverage(
        searched_by=search.owner,
        **search.model_dump(include={"search_id", "fingerprint", "model_version"}),
        **search.last_round.model_dump(include={"cost", "missing", "not_recording", "exhausted"}),
    )


def _drop_leftovers(case: StoredCase, visits: set[str]) -> None:
    case.clips = [clip for clip in case.clips if clip.visit not in visits]
    case.missing_clips = [each for each in case.missing_clips if each.visit not in visits]
    for visit in visits:
        case.visit_notes.pop(visit, None)
        for embeddings in case.resumption.embeddings.values():
            embeddings.pop(visit, None)


def _saving(case: StoredCase, matches: Sequence[Match]) -> str:
    crops, visits = len(matches), len({match.visit for match in matches})
    return f"Saved the case, with {_count(crops, 'crop')} in {_count(visits, 'visit')}."


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _listed(case: StoredCase, matches: Sequence[Match]) -> str:
    visits: dict[str, list[Match]] = {}
    for match in sorted(matches, key=lambda match: match.time):
        visits.setdefault(match.visit, []).append(match)
    return "; ".join(
        f"{_count(len(crops), 'crop')} at {_place(case, crops[0])}" for crops in visits.values()
    )


def _place(case: StoredCase, match: Match) -> str:
    return f"{match.camera}, {local_time(match.time, case.zone_of(match.camera))}"
