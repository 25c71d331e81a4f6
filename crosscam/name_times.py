"""Read the time in a file's name. A part of it that is not understood is refused, never dropped."""

import re
from datetime import datetime
from pathlib import Path

from crosscam.errors import InputError
from crosscam.times import parse_time, zone_of

_DATE = r"""(?<!\d)(?:
    (?P<year>(?:19|20)\d\d) (?P<mark>[-_.]?) (?P<month>[01]\d) (?P=mark) (?P<day>[0-3]\d)
    | (?P<loose> \d\d?[-_.]\d\d?[-_.](?:19|20)\d\d | (?:19|20)\d\d[-_.]\d\d?[-_.]\d\d? )(?!\d)
)"""
_CLOCK = r"""(?P<joint>[-T_ .,]{0,3}|\ at\ )(?:
    (?P<compact> \d{6}(?=\d{3}(?!\d)|(?!\d)) | (?:(?<=\d)|(?<=T))\d{4}(?!\d) )
    | (?<!\d)(?P<spaced> \d\d?[-_.:h]\d\d(?:[-_.:m]\d\d)?(?!\d)s? )
)"""
_FRACTION = r"(?:(?P<fraction>\d{3}|[.,]\d{1,9}|-\d{3}|-\d{6})(?!\d))?"
_HALF = r"(?:[-_ ]?(?P<half>(?i:[ap]\.?m))\.?(?![A-Za-z]))?"
_TIME = re.compile(_DATE + _CLOCK + _FRACTION + _HALF, re.VERBOSE)
_DATE_AND_CLOCK = re.compile(_DATE + r"\D{1,8}\d\d?[-_.:h]\d\d[-_.:m]\d\d(?!\d)", re.VERBOSE)
_EPOCH = re.compile(r"(?<![\d.])([12]\d{9}(?:\.\d+|\d{3})?)(?!\d)")

_WORD = r"(?<![A-Za-z])(?:{})(?![A-Za-z])"
_STRAY_HALF = re.compile(r"\d[-_ ]?[ap]\.?m(?![a-z])", re.IGNORECASE)
_UTC = re.compile(
    _WORD.format("UTC|GMT") + r" ?(?:([+-]\d\d?)(?:[-_:.]?([034][05]))?(?!\d))?", re.I
)
_OFFSET = re.compile(r"[ _]?(\+\d\d|-(?:0\d|1[0-2]))(?:([-_:.]?)(00|30|45))?(?![-_.:]?\d\d)(?!\d)")
_ABBREVIATION = re.compile(
    _WORD.format(
        "[CEM]ES?T|WET|MES?Z|[ECMPAN][SD]T|AK[SD]T|A[ECW][SD]T|NZ[SD]T|[BIJKH]ST|MSK|SGT|HKT"
    )
)


def time_in_name(path: Path, zone: str, day_first: bool | None = None) -> float | None:
    """Return the time in a name such as `door_2026-06-01_08-00-00.mp4` or `1780300800.jpg`."""
    name = " ".join(path.stem.split())
    return time_in_text(name, "UTC" if name.startswith("PXL_") else zone, day_first)


def time_in_text(text: str, zone: str, day_first: bool | None = None) -> float | None:
    """Return the first time in a part of a path, or None if it holds none."""
    if not (found := _TIME.search(text)):
        if _DATE_AND_CLOCK.search(text):
            raise _not_understood(text)
        return parse_time(epoch[1]) if (epoch := _EPOCH.search(text)) else None
    rest = text[found.end() :]
    if not found["half"] and _STRAY_HALF.search(rest):
        raise _not_understood(text)
    written = f"{_date(found)} {_clock(found)}"
    start_s = parse_time(written + _offset(found, rest), zone, day_first=day_first)
    stated = _ABBREVIATION.search(rest)
    if stated and stated[0] != datetime.fromtimestamp(start_s, zone_of(zone)).tzname():
        raise InputError(
            f"the zone {stated[0]!r} in its name is not that of {zone}: give the right one with "
            "--zone, or write an offset such as +0200"
        )
    return start_s


def _date(found: re.Match[str]) -> str:
    if found["loose"]:
        return re.sub(r"[_.]", "-", found["loose"])
    return "-".join(found.group("year", "month", "day"))


def _clock(found: re.Match[str]) -> str:
    parts = re.findall(r"\d\d?", found["compact"] or found["spaced"])
    hour, half = int(parts[0]), (found["half"] or "")[:1].lower()
    if (half and not 1 <= hour <= 12) or (found["fraction"] and len(parts) < 3):
        raise _not_understood(found.string)
    if half:
        hour = hour % 12 + 12 * (half == "p")
    fraction = (found["fraction"] or "0").lstrip("-.,")
    return f"{hour:02}:{parts[1]}:{parts[2] if len(parts) > 2 else '00'}.{fraction}"


def _offset(found: re.Match[str], rest: str) -> str:
    """Return the offset from UTC that the name states, if any, as in `+02:00`."""
    if utc := _UTC.search(found.string):
        return f"{int(utc[1] or 0):+03}:{utc[2] or '00'}"
    if re.search(r"(?:^|\d)Z(?![A-Za-z])", rest):
        return "+00:00"
    if offset := _OFFSET.match(rest):
        hours, mark, minutes = offset.groups()
        iso = found["joint"] == "T"
        if hours[0] == "+" or (minutes and (iso or mark in ("", ":"))):
            return f"{hours}:{minutes or '00'}"
        if not (iso or minutes):
            return ""  # A counter, as in 20260601100000-01.jpg.
    if offset or re.match(r"[ _]?\+\d", rest):
        raise _not_understood(found.string)
    return ""


def _not_understood(text: str) -> InputError:
    return InputError(
        f"a part of the time in {text!r} is not understood: name it like 2026-06-01_20-00-00+0200, "
        "or give --start or --pattern"
    )
