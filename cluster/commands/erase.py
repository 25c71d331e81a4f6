"""`crosscam erase`: make sightings go away for good."""

from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json
from cluster.commands._requests import build, read_time
from crosscam.errors import InputError

if TYPE_CHECKING:
    from crosscam.client.site_models import EraseReply

_VISITS_SHOWN = 20


@client_command
def erase(
    target: Target,
    camera: Annotated[str | None, typer.Option(help="The camera of --id, or of the times.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A sighting to erase. May be repeated.")
    ] = None,
    start: Annotated[str | None, typer.Option(help="Erase from this time.")] = None,
    end: Annotated[str | None, typer.Option(help="Erase up to this time, included.")] = None,
    search: Annotated[
        str | None, typer.Option(help="Erase the confirmed matches of this open search.")
    ] = None,
    in_masks: Annotated[
        bool, typer.Option("--in-masks", help="Erase what reaches into --camera's masks.")
    ] = False,
    frame_size: Annotated[
        str | None,
        typer.Option(help="For --in-masks, as in 1920x1080, where sightings do not state it."),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why; it goes to the audit log.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase sightings by id, by time, inside masks, or as a search's confirmed matches."""
    from crosscam.client.site_models import EraseRequest

    given = {"--camera": camera, "--id": ids, "--start": start, "--end": end, "--search": search}
    forms = [{"--camera", "--id"}, {"--camera", "--start", "--end"}, {"--search"}]
    named = {name for name, value in given.items() if value}
    if not (named - {"--start", "--end"} == {"--camera"} if in_masks else named in forms):
        raise InputError(
            "give --camera with --id, with --start and --end, or with --in-masks; or give --search"
        )
    with target.connect() as client:
        request = build(
            EraseRequest,
            sightings=ids and [{"camera": camera, "id": name} for name in ids],
            camera=None if ids else camera,
            start=read_time(start),
            end=read_time(end),
            search_id=search,
            in_masks=in_masks,
            frame_size=frame_size,
            reason=reason,
            dry_run=dry_run,
        )
        if not (dry_run or yes):
            note(_describe(client.erase(request.model_copy(update={"dry_run": True}))))
            typer.confirm("This cannot be undone. Erase?", abort=True, err=True)
        reply = client.erase(request)
    if as_json:
        print_json(reply)
    else:
        print(_describe(reply))


def _describe(reply: "EraseReply") -> str:
    verb = "Would erase" if reply.dry_run else "Erased"
    lines = [
        f"{verb} {sum(reply.erased.values()):,} sightings at cameras,"
        f" and {reply.copies:,} copies in open searches."
    ]
    if reply.video_s:
        lines.append(f"{verb} {reply.video_s:,.0f} s of video.")
    if others := reply.losing_video:
        lose = "would lose" if reply.dry_run else "lost"
        lines.append(f"These {len(others):,} other visits {lose} some or all of their video:")
        lines += [
            f"  {each.camera}  {each.time.isoformat(' ', 'seconds')}  {each.id}"
            for each in others[:_VISITS_SHOWN]
        ]
        if len(others) > _VISITS_SHOWN:
            lines.append(f"  and {len(others) - _VISITS_SHOWN:,} more; --json lists them all")
    if reply.without_box:
        lines.append(f"{reply.without_box:,} have no box to tell by, and stay.")
    if reply.pending:
        outcome = "not counted" if reply.dry_run else "they will erase when they return"
        lines.append(f"Cameras that did not answer ({outcome}): {', '.join(reply.pending)}")
    if reply.cases:
        lines.append(
            f"Saved cases keep their crops and clips until deleted: {', '.join(reply.cases)}"
        )
    return "\n".join(lines)
