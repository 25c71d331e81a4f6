"""`crosscam cases`: save a search, and export it."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json, print_table
from crosscam.errors import InputError

app = typer.Typer(help="Save searches as cases, and export them.", no_args_is_help=True)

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
    """Keep a search's query and confirmed matches, and print the case's id."""
    with target.connect() as client:
        case = client.save_case(search_id, title, remark)
    if as_json:
        return print_json(case)
    note(f"Confirmed matches saved: {case.match_count}.")
    typer.echo(case.case_id)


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
) -> None:
    """Write a case as a zip: crops, CSV, JSON, a printable report and hashes."""
    with target.connect() as client:
        content = client.export_case(case_id)
    try:
        out.touch(mode=0o600)
        out.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from error
    note(f"Wrote {out}.")


@app.command()
@client_command
def delete(target: Target, case_id: CaseId) -> None:
    """Delete a case and its crops."""
    with target.connect() as client:
        client.delete_case(case_id)
    note(f"Deleted case {case_id}.")
