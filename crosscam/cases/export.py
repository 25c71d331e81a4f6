"""A case as a signed zip file: crops, clips, a table, JSON and a printable report."""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any
from zoneinfo import ZoneInfo

import jinja2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crosscam.cases.archive import SignedZip
from crosscam.cases.export_video import VideoExport
from crosscam.cases.route_map import route_map
from crosscam.cases.signing import fingerprint
from crosscam.cases.sources import without_secrets
from crosscam.cases.stops import local_time
from crosscam.client.case_models import Case, CaseInfo, KeptClip, Match, Provenance
from crosscam.client.clip_models import Clip
from crosscam.errors import CrosscamError
from crosscam.images import media_type
from crosscam.spreadsheets import as_cell

FORMAT_VERSION = 1
#: A program may count on the first twenty, so new columns go at the end.
_COLUMNS = [
    *("number", "camera", "id", "time_utc", "time_local", "zone", "visit", "probability"),
    *("round", "track", "source", "offset_s", "box", "file", "sha256"),
    *("case_id", "title", "reason", "fingerprint", "model_version"),
    *("source_sha256", "stream", "camera_time", "camera_time_from"),
    *("correction_s", "correction_from", "confirmed_by", "confirmed_at", "visit_note"),
]
_TIME_FROM = {
    "option": "the start that was given with --start, plus its place in the file",
    "pattern": "the start in the file's path, by a pattern, plus its place in the file",
    "path": "the start in the file's folders, plus its place in the file",
    "name": "the start in the file's name, plus its place in the file",
    "frames": "the recorder's clock in the file's frames",
    "container": "the file's time of creation, and its place in the file",
    "arrival": "the clock of the camera's node, when the stream's frames arrived",
    "given": "the time that the crop was added with",
    "unknown": "a start whose origin was not recorded, plus its place in the file",
}
_CORRECTION_FROM = "the camera's clock_offset_s in the site's settings"


def write_export(
    file: IO[bytes],
    case: Case,
    *,
    exported_by: str,
    key: Ed25519PrivateKey,
    read_clip: Callable[[KeptClip], Clip],
    scratch: Callable[[], IO[bytes]],
    blur: bool,
) -> None:
    """Write the zip. No file is named after anything that a user typed.

    Args:
        scratch: Opens a temporary file, for a video on its way into the zip.
    """
    with SignedZip(file) as archive:
        pictures = _Pictures(archive)
        record = {
            "format_version": FORMAT_VERSION,
            "crosscam_version": version("crosscam"),
            "exported": {"by": exported_by, **_times(datetime.now(UTC), case.zone)},
            "key_fingerprint": fingerprint(key.public_key()),
            **VideoExport(case, archive, read_clip, scratch, blur).write(),
            **_record(case, pictures),
        }
        archive.add("report.html", map(str.encode, _report(case, record, pictures)))
        archive.add("matches.csv", [_table(record).encode("utf-8-sig")])
        text = json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(record)
        archive.add("case.json", map(str.encode, text))
        archive.sign(key)


class _Pictures:
    """Puts pictures into the zip, and later into the report."""

    def __init__(self, archive: SignedZip) -> None:
        self._archive, self._images = archive, dict[str, bytes]()

    def add(self, stem: str, image: bytes | None) -> dict[str, str | None]:
        if image is None:
            return {"file": None, "sha256": None}
        try:
            suffix = media_type(image).removeprefix("image/")
        except CrosscamError:
            suffix = "bin"  # A crop that came with its embedding was stored without being decoded.
        name = f"{stem}.{suffix}"
        self._images[name] = image
        return {"file": name, "sha256": self._archive.add(name, [image])}

    def data_url(self, name: str) -> str:
        kind = name.rpartition(".")[2]
        return f"data:image/{kind};base64,{base64.b64encode(self._images[name]).decode()}"


def _record(case: Case, pictures: _Pictures) -> dict[str, Any]:
    listed = {*CaseInfo.model_fields, "searches", "clocks", "history"}
    record = case.model_dump(mode="json", include=listed - {"missing_clips", "clip_count"})
    query, plan = case.query, case.plan
    record["query"] |= pictures.add("query", case.query_image)
    if query.time:
        record["query"] |= _times(query.time, case.zone_of(query.camera))
    if query.sighting:
        record["query"] |= _provenance(case.query_provenance, case.zone_of(query.sighting.camera))
    return record | {
        "plan": plan and {"extent": plan.extent, **pictures.add("plan", plan.image)},
        "matches": [
            {
                "number": number,
                **_match(case, match),
                **pictures.add(f"crops/{number:04}", match.image),
            }
            for number, match in enumerate(case.matches, start=1)
        ],
    }


def _match(case: Case, match: Match) -> dict[str, Any]:
    zone = case.zone_of(match.camera)
    made_by = next((each for each in case.searches if each.search_id == match.search_id), case)
    return {
        **match.model_dump(mode="json", include={*_COLUMNS, "search_id"}),
        **_times(match.time, zone),
        **_provenance(match.provenance, zone),
        "source": match.source and without_secrets(match.source),
        "fingerprint": made_by.fingerprint,
        "model_version": made_by.model_version,
        "visit_note": case.visit_notes.get(match.visit),
    }


def _provenance(known: Provenance | None, zone: str) -> dict[str, Any]:
    return {
        "source": known and (known.file or known.stream),
        "source_sha256": known and known.file_sha256,
        "stream": known and known.stream,
        "camera_time": known and _times(known.camera_time, zone)["time_local"],
        "camera_time_from": known and _TIME_FROM[known.time_from],
        "correction_s": known and known.correction_s,
        "correction_from": _CORRECTION_FROM if known and known.correction_s else None,
    }


def _times(time: datetime, zone: str) -> dict[str, str]:
    return {
        "time_utc": time.astimezone(UTC).isoformat(timespec="milliseconds"),
        "time_local": time.astimezone(ZoneInfo(zone)).isoformat(timespec="milliseconds"),
        "zone": zone,
    }


def _table(record: dict[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for match in record["matches"]:
        row = record | match
        writer.writerow(as_cell(row[name]) for name in _COLUMNS)
    return text.getvalue()


def _report(case: Case, record: dict[str, Any], pictures: _Pictures) -> Iterator[str]:
    def local(iso: str, camera: str | None = case.query.camera) -> str:
        return local_time(datetime.fromisoformat(iso), case.zone_of(camera))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crosscam.cases", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["data_url"] = pictures.data_url
    environment.filters["local"] = local
    environment.filters["clock"] = lambda iso: f"{iso[:10]} {iso[11:19]}"
    environment.filters["minutes"] = lambda seconds: f"{seconds // 60:.0f}:{int(seconds % 60):02}"
    report = environment.get_template("report.html")
    return report.generate(record, route=route_map(case), description=case.query.description)
