"""Bringing the site file of `ray up` to the head, without losing the edits that were made there.

The head keeps the file that was last deployed. What differs from it on the head is an edit of the
head's, and what differs in the new file is the deployer's.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crosscam.config_file import read_text
from crosscam.errors import ConflictError
from crosscam.files import write_whole
from crosscam.site_file import SiteText, editing
from crosscam.site_folder import SiteFolder
from crosscam.yaml_edits import Place

_ABSENT = object()
_MOST_SHOWN = 20


def deploy_settings(source: Path, folder: SiteFolder, *, check_only: bool = False) -> list[str]:
    """Make `source`, with the head's own edits, the site's file. Return the settings kept."""
    new, last_file = SiteText(read_text(source), source), folder.cloud_dir / "deployed.yaml"
    with editing(folder) as editor:
        last = SiteText(read_text(last_file), last_file).values if last_file.exists() else {}
        edits = list(_edits((), last, editor.current.values, new.values))
        if clashes := [(place, head, ours) for place, head, ours, clash in edits if clash]:
            raise ConflictError(_refusal(source, clashes))
        kept = {place: _to_write(head) for place, head, _, _ in edits}
        if not check_only:
            editor.save(new.changed(kept) if kept else new)
            write_whole(last_file, new.text.encode())
    return [".".join(place) for place in kept]


def _edits(place: Place, last: Any, head: Any, new: Any) -> Iterator[tuple[Place, Any, Any, bool]]:
    """Yield each edit of the head's that `new` lacks: where, both values, and whether they clash.

    A key with no value holds no settings, as `{}` does.
    """
    last, head, new = ({} if each is None else each for each in (last, head, new))
    if head in (last, new):
        return
    if isinstance(head, dict) and isinstance(new, dict):
        last = last if isinstance(last, dict) else {}
        for key in {**head, **last}:
            values = (each.get(key, _ABSENT) for each in (last, head, new))
            yield from _edits((*place, key), *values)
    else:
        yield place, head, new, new != last


def _to_write(value: Any) -> Any:
    return None if value is _ABSENT else value


def _refusal(source: Path, clashes: list[tuple[Place, Any, Any]]) -> str:
    differences = [
        f"{'.'.join(place)} is {_shown(place, head)} on the head and {_shown(place, new)} there"
        for place, head, new in clashes[:_MOST_SHOWN]
    ]
    if rest := clashes[_MOST_SHOWN:]:
        differences.append(f"and {len(rest):,} more")
    return (
        f"{source} would undo edits that were made on the head: {'; '.join(differences)}. "
        "Make the two agree; docs/deploy.md says how"
    )


def _shown(place: Place, value: Any) -> str:
    """An address may hold a password, and a section may hold an address."""
    if value is _ABSENT:
        return "not set"
    if isinstance(value, dict):
        return "set"
    return "its own address" if place[-1] == "url" else json.dumps(value, ensure_ascii=False)
