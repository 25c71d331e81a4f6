"""`crosscam cases`: save a search, add to it, export it, and verify an export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json, print_table
from crosscam.errors import InputError

if TYPE_CHECKING:
    from crosscam.client.case_models import CaseInfo

app = typer.Typer(
    help="Save searches as cases, export them, and verify exports.", no_args_is_help=True
)

CaseId = Annotated[str, typer.Argument(help="As `cases list` shows it.")]


@app.command()
@client_command
def save(
    target: Target,
    search_id: Annotated[str, typer.Argument(help="An open search.")],
    title: Annotated[str, typer.Option(help="What to call the case.")],
    remark: Annotated[str, typer.Option("--note", help="Text for the report.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Keep a search's query, answers and clips, and print the case's id."""
    with target.connect() as client:
        case = client.save_case(search_id, title, remark)
    if as_json:
        return print_json(case)
    _sum_up(case)
    typer.echo(case.case_id)


@app.command()
@client_command
def reopen(
    target: Target,
    case_id: CaseId,
    reason: Annotated[str, typer.Option(help="For the audit log; the case's by default.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Start a search that keeps a case's answers, and print the search's id."""
    with target.connect() as client:
        reply = client.reopen_case(case_id, reason)
    if as_json:
        return print_json(reply)
    note(f"Go on with: crosscam search --resume {reply.search_id} --keep")
    typer.echo(reply.search_id)


@app.command()
@client_command
def add(
    target: Target,
    case_id: CaseId,
    search_id: Annotated[str, typer.Argument(help="As `cases reopen` printed it.")],
    as_json: JsonOption = False,
) -> None:
    """Bring a case up to date with the answers of a search that reopened it."""
    with target.connect() as client:
        case = client.add_to_case(case_id, search_id)
    return print_json(case) if as_json else _sum_up(case)


@app.command()
@client_command
def fetch(target: Target, case_id: CaseId, as_json: JsonOption = False) -> None:
    """Ask the cameras again for the clips that a case lacks."""
    with target.connect() as client:
        case = client.fetch_for_case(case_id)
    return print_json(case) if as_json else _sum_up(case)


@app.command()
@client_command
def show(target: Target, case_id: CaseId, as_json: JsonOption = False) -> None:
    """List a case's visits with their video and notes, and its history."""
    from crosscam.cases.stops import clips_of, local_time, recorded_stops

    with target.connect() as client:
        case = client.get_case(case_id)
    if as_json:
        return print_json(case)
    stops, reasons = recorded_stops(case), {each.visit: each.reason for each in case.missing_clips}
    rows = []
    for stop in stops:
        seconds = sum(clip.duration_s for clip in clips_of(stop, stops, case.clips))
        video = f"{seconds:.0f} s" if seconds else reasons.get(stop.visit, "none")
        time = local_time(stop.time, case.zone_of(stop.camera))
        rows.append((stop.mark, stop.camera, time, video, case.visit_notes.get(stop.visit, "")))
    print_table(["visit", "camera", "time", "video", "note"], rows)
    typer.echo()
    changes = [(f"{each.time:%F %T}", each.user, each.text) for each in case.history]
    print_table(["changed (UTC)", "by", "what"], changes)


@app.command("note")
@client_command
def note_visit(
    target: Target,
    case_id: CaseId,
    visit: Annotated[int, typer.Argument(help="Its number, as `cases show` gives it.")],
    text: Annotated[str, typer.Argument(help="It replaces the earlier note. '' removes that.")],
) -> None:
    """Set the note on one of a case's visits."""
    from crosscam.cases.stops import stops_of

    with target.connect() as client:
        visits = {stop.mark: stop.visit for stop in stops_of(client.get_case(case_id))}
        if str(visit) not in visits:
            raise InputError(f"the case has no visit {visit}: `crosscam cases show` lists them")
        client.note_visit(case_id, visits[str(visit)], text)


@app.command("list")
@client_command
def list_cases(target: Target, as_json: JsonOption = False) -> None:
    """List the cases that you may open, newest first."""
    with target.connect() as client:
        cases = client.cases()
    if as_json:
        return print_json(cases)
    rows = [(c.case_id, f"{c.saved:%F %T}", c.owner, c.match_count, c.title) for c in cases]
    print_table(["case", "saved (UTC)", "owner", "matches", "title"], rows)


@app.command()
@client_command
def export(
    target: Target,
    case_id: CaseId,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    blur: Annotated[bool, typer.Option(help="Blur other people in the video.")] = True,
) -> None:
    """Write a case as a signed zip: crops, video, CSV, JSON and a printable report."""
    with target.connect() as client:
        client.download_case(case_id, out, blur=blur)
    note(f"Wrote {out}.")


@app.command()
@client_command
def key(target: Target) -> None:
    """Print the site's public key, which verifies its exports."""
    with target.connect() as client:
        public = client.public_key()
    note(f"Fingerprint: {public.fingerprint}")
    typer.echo(public.pem, nl=False)


@app.command()
def verify(
    path: Annotated[Path, typer.Argument(metavar="ZIP", help="An exported case.")],
    key_file: Annotated[
        Path, typer.Option("--key", help="The site's public key, from `cases key`.")
    ],
) -> None:
    """Check that a zip holds just what a site exported. It needs no site and no network."""
    from crosscam.cases.archive import verify_export
    from crosscam.cases.signing import fingerprint, read_public_key

    public = read_public_key(key_file)
    names = verify_export(path, public)
    typer.echo(
        f"Verified: all {len(names):,} files are as signed by the key {fingerprint(public)}."
    )


@app.command()
@client_command
def delete(target: Target, case_id: CaseId) -> None:
    """Delete a case with its crops and video."""
    with target.connect() as client:
        client.delete_case(case_id)
    note(f"Deleted case {case_id}.")


def _sum_up(case: "CaseInfo") -> None:
    note(f"Confirmed matches saved: {case.match_count}. Visits with video: {case.clip_count}.")
    lacking: dict[str, list[str]] = {}
    for each in case.missing_clips:
        lacking.setdefault(each.reason, []).append(f"{each.camera!r} at {each.time:%F %T} UTC")
    for reason, visits in lacking.items():
        note(f"Video is lacking, as {reason}: {', '.join(visits)}.")
