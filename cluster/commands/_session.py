"""One search at the terminal: its rounds, the operator's answers, and new sightings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cluster.commands import _rounds
from cluster.commands._output import note

if TYPE_CHECKING:
    from crosscam.client.client import Client
    from crosscam.client.models import Result, RoundReply, SearchRequest

_PROMPT = (
    "Ranks to confirm (3), reject (-3) or undo (u3); t to take in new sightings; q to stop; "
    "Enter for the next round"
)
_GROUPS = {"": "confirm", "+": "confirm", "-": "reject", "u": "undo"}
_STOP, _TAKE_IN = "q", "t"


@dataclass
class Session:
    """Call `start` or `resume`, and then `go_on`."""

    client: "Client"
    #: Whether to ask for answers, to take in new sightings unasked, and to print no rounds.
    ask: bool
    refresh: bool
    quiet: bool
    save: Path | None
    replies: "list[RoundReply]" = field(default_factory=list)
    #: By rank, with their verdicts.
    results: "dict[int, Result]" = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.zones = {each.name: each.zone for each in self.client.cameras()}

    def start(self, request: "SearchRequest") -> str:
        """Run a new search's first round, and return its id."""
        self.replies.append(self.client.search(request))
        return self.replies[0].search_id

    def resume(self, search_id: str) -> str:
        """Run an open search's next round."""
        search = self.client.get_search(search_id, images=False)
        self.results |= {result.rank: result for result in search.results}
        refresh = self.refresh and self._arrived(search_id, taking=True)
        self.replies.append(self.client.next_round(search, refresh=refresh))
        return search_id

    def go_on(self, most_rounds: int | None) -> None:
        """Show the latest round, and run more until there is a reason to stop."""
        while True:
            reply = self.replies[-1]
            self.results |= {result.rank: result for result in reply.results}
            if self.save:
                _rounds.save_crops(reply.results, self.save)
            if not self.quiet:
                _rounds.print_round(reply, self.results.values(), self.zones)
            if reply.round > 1 and not self.refresh:
                self._arrived(reply.search_id)
            orders = self._ask(reply.search_id) if self.ask else set()
            if _STOP in orders or len(self.replies) == most_rounds:
                return
            wanted = self.refresh or _TAKE_IN in orders
            refresh = wanted and self._arrived(reply.search_id, taking=True)
            if reply.exhausted and not refresh:
                # Sightings may have come while the operator was looking.
                if not (self.ask and self._arrived(reply.search_id)):
                    return
                if _TAKE_IN not in self._ask(reply.search_id):
                    return
                refresh = True
            self.replies.append(self.client.next_round(reply, refresh=refresh))

    def _arrived(self, search_id: str, taking: bool = False) -> bool:
        """Return whether there are sightings that the search has not taken in, and say so."""
        arrivals = self.client.arrivals(search_id)
        if arrivals.sightings:
            how = "Answer t" if self.ask else "Give --refresh"
            then = "Taking them in." if taking else f"{how} to take them in."
            note(f"{_rounds.describe_arrivals(arrivals, self.client.site().zone)} {then}")
        elif taking and not self.refresh:
            note("No new sighting has arrived.")
        return arrivals.sightings > 0

    def _ask(self, search_id: str) -> set[str]:
        """Send the operator's answers, note them on the results, and return their other words."""
        from crosscam.client.models import Answers

        results, orders = self.results, {_STOP, _TAKE_IN}
        known = {f"{sign}{n}": (n, group) for n in results for sign, group in _GROUPS.items()}
        while True:
            words = typer.prompt(_PROMPT, "", show_default=False).replace(",", " ").lower().split()
            if not (unknown := [word for word in words if word not in known.keys() | orders]):
                break
            note(f"{unknown[0]!r} names no result of this search.")
        chosen = dict(known[word] for word in words if word in known)
        answers = Answers()
        for rank, group in chosen.items():
            getattr(answers, group).append(results[rank].ref)
        if verdicts := answers.verdicts():
            self.client.answer(search_id, answers)
        for result in (results[rank] for rank in chosen):
            result.verdict = verdicts[result.camera, result.id]
        return orders.intersection(words)
