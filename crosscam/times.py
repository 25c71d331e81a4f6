"""Read times as people and programs write them, and never guess at an ambiguous one."""

import re
import time
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from crosscam.errors import InputError
from crosscam.numerals import PLAIN_NUMBER, parse_number

EARLIEST_S = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
LATEST_S = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

#: Larger numbers count milliseconds: as seconds they would be past the year 5000.
MILLISECONDS_FROM = 1e11
#: The years 2000 to 2100, in a spreadsheet's days.
_SERIAL_DAYS = (36_526, 73_051)
_MAX_CHARACTERS = 80
_EXAMPLE = "2026-06-01T08:00:00Z"
#: A date, perhaps with its time, and no separators. As seconds these would lie in 1970 to 1976.
_COMPACT = re.compile(r"((?:199|20\d)\d{5})(?:(\d{4}|\d{6})|(\d{6})(\d{3}))?(?:[.,]0+)?")
_DATE_AND_HOUR = re.compile(r"20[0-3]\d(0[1-9]|1[0-2])[0-3]\d([01]\d|2[0-3])")
#: How a spreadsheet shows, and then saves, a long number.
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+(0[7-9]|1\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
#: Python would read 10.30 as 10:00:00.3.
_FRACTION_OF_NOTHING = re.compile(r"\d[ T]\d\d?[.,]\d+$")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)\s*(?=[+-]\d)")


def zone_of(name: str) -> ZoneInfo:
    """Return the IANA time zone of this name."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown time zone {name!r}: use a name such as Europe/Berlin") from None


def parse_time(
    value: str | float | datetime, zone: str = "UTC", *, day_first: bool | None = None
) -> float:
    """Return a time as seconds since 1970 UTC.

    Args:
        value: A date and time, or seconds or milliseconds since 1970.
        zone: The zone of a time that states none.
        day_first: How to read 01/02/2026. None refuses such a date.
    """
    if isinstance(value, str):
        value = read_written(value, day_first)
    if isinstance(value, datetime):
        seconds = value.timestamp() if value.tzinfo else _in_zone(value, zone)
    else:
        seconds = value / 1000 if MILLISECONDS_FROM <= value < 1000 * LATEST_S else value
    if not EARLIEST_S <= seconds < LATEST_S:
        raise InputError(f"time {value} is not between the years 1900 and 2200")
    return float(seconds)


def refuse_serial_dates(texts: Sequence[str]) -> None:
    """Refuse a column that could as well be a spreadsheet's count of days as seconds of 1970."""
    serials = (
        PLAIN_NUMBER.fullmatch(text)
        and _SERIAL_DAYS[0] <= float(text.replace(",", ".")) < _SERIAL_DAYS[1]
        for text in texts
    )
    if texts and all(serials):
        raise InputError(
            f"time {texts[0]} may be a spreadsheet's serial date, or seconds after 1970: "
            "format the column like 2026-06-01 08:00:00"
        )


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether the day comes first in these dates, or None if they do not settle it."""
    orders = {_evident_order(match) for text in texts if (match := _DAY_AND_MONTH.search(text))}
    orders.discard(None)
    return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> bool | None:
    first, second = int(date[1]), int(date[3])
    return first > 12 if max(first, second) > 12 else None


def read_written(text: str, day_first: bool | None = None) -> float | datetime:
    """Return the number or the date that a text holds, with a zone only if it states one."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"time {text[:_MAX_CHARACTERS]!r}... is too long")
    if PLAIN_NUMBER.fullmatch(text):
        return _read_digits(text)
    if _FRACTION_OF_NOTHING.search(text):
        raise InputError(f"{text!r} is not a date and time: write it like {_EXAMPLE}")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _read_loosely(text, day_first)


def _read_digits(text: str) -> float | datetime:
    if compact := _COMPACT.fullmatch(text):
        date, clock, seconds, milliseconds = compact.groups("")
        with suppress(ValueError):
            return datetime.fromisoformat(
                f"{date}T{clock or seconds or '00':0<6}.{milliseconds or 0}"
            )
        raise InputError(f"time {text} looks like a date, but is none: write it like {_EXAMPLE}")
    if _ROUNDED.fullmatch(text):
        raise InputError(f"time {text} was rounded by a spreadsheet: format it like {_EXAMPLE}")
    if _DATE_AND_HOUR.fullmatch(text) and int(text) > time.time() + 86_400:
        raise InputError(f"time {text} may be a date and an hour: write it like {_EXAMPLE}")
    return parse_number(text, "time")


def _read_loosely(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    # dateutil reads "UTC+2" as POSIX does, with the sign reversed.
    plain = _ZONE_BEFORE_OFFSET.sub("", text)
    if date := _DAY_AND_MONTH.search(plain):
        if day_first is None:
            day_first = True if int(date[1]) == int(date[3]) else _evident_order(date)
        if day_first is None:
            raise InputError(
                f"day and month are ambiguous in {text!r}: write the year first, "
                "or pass --day-first or --month-first"
            )
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else datetime.strptime(date[4], "%y").year
        plain = plain.replace(date[0], f"{year}-{month:0>2}-{day:0>2}")
    try:
        # dateutil fills what is missing from a default, so two defaults reveal it.
        one, other = (
            parser.parse(plain, default=default, tzinfos=_stated_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        if one == other and (not date or one.month == int(month)):
            return one
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        pass
    raise InputError(f"{text!r} is not a date and time: write it like {_EXAMPLE}")


def _stated_zone(name: str | None, offset_s: int | None) -> timezone | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name:
        raise InputError(f"the zone {name!r} is ambiguous: give an offset such as +02:00")
    return None


def _in_zone(local: datetime, zone: str) -> float:
    earlier, later = (local.replace(tzinfo=zone_of(zone), fold=fold) for fold in (0, 1))
    if earlier.timestamp() < later.timestamp():
        raise InputError(
            f"{local} is ambiguous in {zone}, where the clocks went back: "
            f"write {earlier.isoformat()} or {later.isoformat()}"
        )
    if earlier.timestamp() > later.timestamp():
        raise InputError(f"{local} does not exist in {zone}, where the clocks went forward")
    return earlier.timestamp()
