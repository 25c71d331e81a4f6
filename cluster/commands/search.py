"""`crosscam search`: find one person or vehicle, a round at a time."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cluster.commands import _rounds
from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json
from cluster.commands._requests import build, read_time
from crosscam.errors import CrosscamError, InputError

if TYPE_CHECKING:
    from crosscam.client.models import Answers, Result

Text = str | None


@client_command
def search(
    target: Target,
    photo: Annotated[
        Path | None, typer.Argument(help="A crop of the target, or a whole frame with --box.")
    ] = None,
    box: Annotated[Text, typer.Option(help="LEFT,TOP,RIGHT,BOTTOM of the target.")] = None,
    sighting: Annotated[
        Text, typer.Option("--id", help="Start from this stored sighting of --camera.")
    ] = None,
    embedding: Annotated[
        Path | None, typer.Option(help="Start from a file that holds a JSON list of numbers.")
    ] = None,
    camera: Annotated[Text, typer.Option(help="Where the query was seen.")] = None,
    time: Annotated[Text, typer.Option(help="When the query was seen.")] = None,
    target_time: Annotated[Text, typer.Option(help="Find the match closest to this.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Seconds that --target-time may be off. Default 60.")
    ] = None,
    start: Annotated[Text, typer.Option(help="Leave out sightings before this time.")] = None,
    end: Annotated[Text, typer.Option(help="Leave out sightings after this time.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Show only this camera's sightings. May be repeated.")
    ] = None,
    evidence: Annotated[
        list[str] | None,
        typer.Option(help="Ask only this camera, to share with a limited user. May be repeated."),
    ] = None,
    strategy: Annotated[Text, typer.Option(help="The site's own if not given.")] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="Crops in each round.")] = None,
    reason: Annotated[str, typer.Option(help="Why; it goes to the audit log.")] = "",
    rounds: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many. Default 1, or with --ask none.")
    ] = None,
    ask: Annotated[
        bool, typer.Option("--ask", help="Ask after each round which results are the target.")
    ] = False,
    save: Annotated[Path | None, typer.Option(help="Write the crops to this folder.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave the search open, for a case or an erasure.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Search the cameras for the target of a photo, an embedding or a stored sighting."""
    from crosscam.client.models import Answers, SearchRequest

    if [photo, sighting, embedding].count(None) != 2:
        raise InputError("give one of a photo, --id and --embedding")
    if sighting is not None and camera is None:
        raise InputError("--id needs --camera, because an id is unique only within its camera")
    if ask and as_json:
        raise InputError("--ask shows each round as a table, so it does not go with --json")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    with target.connect() as client:
        zones = {each.name: each.zone for each in client.cameras()}
        request = build(
            SearchRequest,
            image=photo and photo.read_bytes(),
            box=None if box is None else _read_box(box),
            embedding=embedding and _read_json(embedding),
            sighting=None if sighting is None else {"camera": camera, "id": sighting},
            camera=camera if sighting is None else None,
            time=read_time(time),
            target_time=read_time(target_time),
            tolerance_s=tolerance,
            start=read_time(start),
            end=read_time(end),
            cameras=only or None,
            evidence=evidence or None,
            strategy=strategy,
            budget=budget,
            reason=reason,
        )
        replies = [client.search(request)]
        search_id, last_round = replies[0].search_id, rounds or (None if ask else 1)
        results: dict[int, Result] = {}
        try:
            for number in count(1):
                reply = replies[-1]
                results |= {result.rank: result for result in reply.results}
                if save:
                    _rounds.save_crops(reply, save)
                if not as_json:
                    _rounds.print_round(reply, results.values(), zones)
                answers, stop = _ask(results) if ask else (Answers(), False)
                if answers.verdicts():
                    client.answer(search_id, answers)
                if stop or reply.exhausted or number == last_round:
                    break
                replies.append(client.next_round(reply))
        finally:
            if keep:
                note(f"Search {search_id} stays open.")
            else:
                with suppress(CrosscamError):  # It expires by itself.
                    client.close_search(search_id)
    if as_json:
        without_images = {"results": {"__all__": {"image"}}}
        print_json([reply.model_dump(exclude=without_images) for reply in replies])


def _ask(results: "dict[int, Result]") -> "tuple[Answers, bool]":
    """Return the operator's answers, noted on `results` too, and whether to stop after them."""
    from crosscam.client.models import Answers

    prompt = "Ranks to confirm (3), reject (-3) or undo (u3); q to stop; Enter for the next round"
    groups = {"": "confirm", "+": "confirm", "-": "reject", "u": "undo"}
    known = {f"{sign}{rank}": (rank, group) for rank in results for sign, group in groups.items()}
    while True:
        words = typer.prompt(prompt, "", show_default=False).replace(",", " ").lower().split()
        if unknown := [word for word in words if word not in known and word != "q"]:
            note(f"{unknown[0]!r} names no result of this search.")
            continue
        chosen = dict(known[word] for word in words if word != "q")
        answers = Answers()
        for rank, group in chosen.items():
            getattr(answers, group).append(results[rank].ref)
        verdicts = answers.verdicts()
        for result in (results[rank] for rank in chosen):
            result.verdict = verdicts[result.camera, result.id]
        return answers, "q" in words


def _read_box(text: str) -> list[float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--box {text!r} is not four numbers: LEFT,TOP,RIGHT,BOTTOM") from None
    return [left, top, right, bottom]


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"{path} does not hold a JSON list of numbers") from None
