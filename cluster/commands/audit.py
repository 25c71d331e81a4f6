"""`crosscam audit`: read and verify the audit log."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json, print_table

if TYPE_CHECKING:
    from crosscam.access.audit import Entry


@client_command
def audit(
    target: Target,
    last: Annotated[int, typer.Option(min=0, help="How many entries to show; 0 for all.")] = 50,
    user: Annotated[str | None, typer.Option(help="Show only this user's entries.")] = None,
    action: Annotated[str | None, typer.Option(help="Show only this action.")] = None,
    known_hash: Annotated[
        str | None,
        typer.Option(help="The hash that an earlier run printed. It must still be in the log."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Verify the whole audit log, and show its last entries."""
    from crosscam.access.audit import verify

    shown: deque[Entry] = deque(maxlen=last or None)

    def keeping(entries: Iterable["Entry"]) -> Iterator["Entry"]:
        for entry in entries:
            if user in (None, entry.user) and action in (None, entry.action):
                shown.append(entry)
            yield entry

    length, last_hash = verify(keeping(_entries(target)), known_hash)
    if as_json:
        return print_json({"length": length, "hash": last_hash, "entries": list(shown)})
    rows = [
        (e.number, e.time, e.user, e.action, json.dumps(e.details, ensure_ascii=False))
        for e in shown
    ]
    print_table(["no.", "time", "user", "action", "details"], rows)
    note(f"All {length} entries are intact. Keep this hash elsewhere: {last_hash}")


def _entries(target: Target) -> Iterator["Entry"]:
    """Read a running site's log over HTTP, and a stopped site's from its folder."""
    from crosscam.access.audit import AuditLog, read_all
    from crosscam.site_database import open_site_database

    folder = target.folder
    if target.url is None and folder.config_file.exists() and not folder.url_file.exists():
        yield from read_all(AuditLog(open_site_database(folder.cloud_dir)).entries)
    else:
        with target.connect() as client:
            yield from read_all(client.audit_entries)
