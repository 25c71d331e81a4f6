"""Compare a site with what it has acknowledged, while its users are paused."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TypeVar

from benchmarks.mixed_faults.machine import CAMERAS, Machine
from benchmarks.mixed_faults.users import Acknowledged, Name
from crosscam.access import audit
from crosscam.errors import ConflictError, NotFoundError, UnavailableError

RECOVERY_S = 60.0
_TELLING_DETAIL = {"search": "search", "answer": "search", "save case": "case", "erase": "reason"}

Value = TypeVar("Value")


def eventually(what: str, attempt: Callable[[], Value], timeout_s: float = RECOVERY_S) -> Value:
    """Return the first true value of `attempt()`, which may find the site away."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            if value := attempt():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"not within {timeout_s:.0f} s: {what}")


def losses(machine: Machine, known: Acknowledged) -> Iterator[str]:
    """Yield what is lost, or is back after it was erased."""
    client = machine.client
    # A camera that was away carries out its erasures when it returns.
    with suppress(TimeoutError):
        eventually("erasure", lambda: _on_disk(machine).isdisjoint(known.erased), 10)
    stored = _on_disk(machine)
    if back := stored.intersection(known.erased):
        yield f"{len(back)} erased sightings are in galleries, such as {min(back)}"
    if lost := known.sightings - known.condemned - stored:
        yield f"{len(lost)} sightings are lost, such as {min(lost)}"
    sizes = [camera.sightings for camera in client.cameras()]
    if None in sizes:
        raise UnavailableError("a camera did not answer")
    searchable = sum(filter(None, sizes))
    if searchable < len(stored - known.condemned):
        yield f"{len(stored):,} sightings are stored, but {searchable:,} are searchable"
    for search_id, verdicts in known.answers.items():
        try:
            results = client.get_search(search_id, images=False).results
        except NotFoundError:
            yield f"search {search_id} is lost"
            continue
        held = {(each.camera, each.id): each.verdict for each in results}
        for name in verdicts.keys() - known.condemned:
            if held.get(name) != verdicts[name]:
                yield f"the answer on {name} in search {search_id} is lost"
    if cases := known.cases - {case.case_id for case in client.cases()}:
        yield f"{len(cases)} cases are lost"
    entries = list(audit.read_all(client.audit_entries))
    logged = {
        (each.action, each.details.get(_TELLING_DETAIL.get(each.action, ""))) for each in entries
    }
    if unlogged := known.audit - logged:
        yield f"{len(unlogged)} audit entries are lost, such as {min(unlogged)}"
    try:
        audit.verify(entries)
    except ConflictError as error:
        yield str(error)


def _on_disk(machine: Machine) -> set[Name]:
    stored: set[Name] = set()
    for camera in CAMERAS:
        uri = f"{machine.folder.gallery_file(camera).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as gallery:
            stored.update((camera, name) for (name,) in gallery.execute("SELECT id FROM sightings"))
    return stored
