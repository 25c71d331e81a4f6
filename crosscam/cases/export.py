"""A case as a zip file: crops, a table, JSON, a printable report, and the hash of each."""

import base64
import csv
import hashlib
import io
import json
import zipfile
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

import jinja2

from crosscam.cases.route_map import route_map
from crosscam.client.case_models import Case, CaseInfo
from crosscam.errors import CrosscamError
from crosscam.images import media_type
from crosscam.spreadsheets import as_cell

FORMAT_VERSION = 1
_MATCH_COLUMNS = [
    *("number", "camera", "id", "time_utc", "time_local", "zone", "visit", "probability"),
    *("round", "track", "source", "offset_s", "box", "file", "sha256"),
]
_CASE_COLUMNS = ["case_id", "title", "reason", "fingerprint", "model_version"]


def export_zip(case: Case, exported_by: str) -> bytes:
    """Return the zip's content. No file is named after anything that a user typed."""
    files: dict[str, bytes] = {}
    record = _record(case, exported_by, files)
    files["report.html"] = _report(case, record, files).encode()
    files["matches.csv"] = _table(record).encode("utf-8-sig")
    files["case.json"] = json.dumps(record, indent=2, ensure_ascii=False).encode()
    files["SHA256SUMS"] = "".join(
        f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items()
    ).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _record(case: Case, exported_by: str, files: dict[str, bytes]) -> dict[str, Any]:
    """Return what `case.json` holds, and put the crops into `files`."""
    record = case.model_dump(mode="json", include=set(CaseInfo.model_fields))
    record["query"] |= _crop(files, "query", case.query_image)
    if case.query.time:
        record["query"] |= _times(case.query.time, case.zone_of(case.query.camera))
    return {
        "format_version": FORMAT_VERSION,
        "crosscam_version": version("crosscam"),
        "exported": {"by": exported_by, **_times(datetime.now(UTC), case.zone)},
        **record,
        "plan": case.plan and {"extent": case.plan.extent, **_crop(files, "plan", case.plan.image)},
        "matches": [
            {
                "number": number,
                **match.model_dump(mode="json", include=set(_MATCH_COLUMNS)),
                **_times(match.time, case.zone_of(match.camera)),
                **_crop(files, f"crops/{number:04}", match.image),
            }
            for number, match in enumerate(case.matches, start=1)
        ],
    }


def _times(time: datetime, zone: str) -> dict[str, str]:
    return {
        "time_utc": time.astimezone(UTC).isoformat(timespec="milliseconds"),
        "time_local": time.astimezone(ZoneInfo(zone)).isoformat(timespec="milliseconds"),
        "zone": zone,
    }


def _crop(files: dict[str, bytes], stem: str, image: bytes | None) -> dict[str, str | None]:
    if image is None:
        return {"file": None, "sha256": None}
    try:
        suffix = media_type(image).removeprefix("image/")
    except CrosscamError:
        suffix = "bin"  # A crop that came with its embedding was stored without being decoded.
    files[f"{stem}.{suffix}"] = image
    return {"file": f"{stem}.{suffix}", "sha256": hashlib.sha256(image).hexdigest()}


def _table(record: dict[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_MATCH_COLUMNS + _CASE_COLUMNS)
    for match in record["matches"]:
        cells = [match[name] for name in _MATCH_COLUMNS] + [record[name] for name in _CASE_COLUMNS]
        writer.writerow(map(as_cell, cells))
    return text.getvalue()


def _report(case: Case, record: dict[str, Any], files: dict[str, bytes]) -> str:
    def local(iso: str, camera: str | None = case.query.camera) -> str:
        zone = case.zone_of(camera)
        time = datetime.fromisoformat(iso).astimezone(ZoneInfo(zone))
        return f"{time:%Y-%m-%d %H:%M:%S} {zone} (UTC{time:%z})"

    def data_url(name: str) -> str:
        kind = name.rpartition(".")[2]
        return f"data:image/{kind};base64,{base64.b64encode(files[name]).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crosscam.cases", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["data_url"] = data_url
    environment.filters["local"] = local
    environment.filters["clock"] = lambda iso: f"{iso[:10]} {iso[11:19]}"
    return environment.get_template("report.html").render(record, route=route_map(case))
