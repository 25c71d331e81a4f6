"""`crosscam search`: find one person or vehicle, a round at a time."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from cluster.commands import _following
from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json
from cluster.commands._requests import build, read_time
from cluster.commands._session import Session
from crosscam.errors import CrosscamError, InputError

Text = str | None
_COLOURS = "black, white, grey, red, orange, yellow, green, blue, purple, pink or brown"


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
    top: Annotated[Text, typer.Option(help=f"With no photo, the top's colour: {_COLOURS}.")] = None,
    bottom: Annotated[Text, typer.Option(help="The colour of the trousers or the skirt.")] = None,
    colour: Annotated[
        Text, typer.Option("--colour", "--color", help="A vehicle's colour, on a site of vehicles.")
    ] = None,
    resume: Annotated[
        Text, typer.Option(help="Go on with the open search that has this id, and leave it open.")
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
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Take in new sightings before each further round.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Then print an alert for each new visit of the target.")
    ] = False,
    duration: Annotated[
        float | None, typer.Option(min=1, max=1e9, help="Seconds to follow. Default an hour.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Write the crops to this folder.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave it open, for --resume, a case or an erasure.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Search the cameras for the target of a photo, a sighting, an embedding or a description."""
    from crosscam.client.models import SearchRequest

    colours = {"top": top, "bottom": bottom, "colour": colour}
    description = colours if any(each is not None for each in colours.values()) else None
    if [photo, sighting, embedding, description, resume].count(None) != 4:
        raise InputError(
            "give one of a photo, --id, --embedding, --resume and a description "
            "(--top, --bottom or --colour)"
        )
    if sighting is not None and camera is None:
        raise InputError("--id needs --camera, because an id is unique only within its camera")
    if ask and as_json:
        raise InputError("--ask shows each round as a table, so it does not go with --json")
    if duration is not None and not (follow and math.isfinite(duration)):
        raise InputError("--duration is a number of seconds, and needs --follow")
    if follow and not (reason.strip() or resume):
        raise InputError("--follow needs --reason")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    with target.connect() as client:
        fields = {
            "image": photo and photo.read_bytes(),
            "box": None if box is None else _read_box(box),
            "embedding": embedding and _read_json(embedding),
            "sighting": None if sighting is None else {"camera": camera, "id": sighting},
            "description": description,
            "camera": camera if sighting is None else None,
            "time": read_time(time),
            "target_time": read_time(target_time),
            "tolerance_s": tolerance,
            "start": read_time(start),
            "end": read_time(end),
            "cameras": only or None,
            "evidence": evidence or None,
            "strategy": strategy,
            "budget": budget,
        }
        session = Session(client, ask=ask, refresh=refresh, save=save, quiet=as_json)
        if resume is None:
            search_id = session.start(build(SearchRequest, **fields, reason=reason))
        elif (reason and not follow) or any(value is not None for value in fields.values()):
            raise InputError("--resume goes on with the search's own query, filters and reason")
        else:
            search_id = session.resume(resume)
        try:
            session.go_on(rounds or (None if ask else 1))
            if as_json:
                without_images = {"results": {"__all__": {"image"}}}
                print_json([reply.model_dump(exclude=without_images) for reply in session.replies])
            if follow:
                _following.follow(session, search_id, reason, duration)
        finally:
            if keep or resume:
                note(f"Search {search_id} stays open.")
            else:
                with suppress(CrosscamError):  # It expires by itself.
                    client.close_search(search_id)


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
