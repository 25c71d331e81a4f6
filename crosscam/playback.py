"""A camera's `playback_url`: the address of a moment in the site's own recorder."""

import re
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit

from crosscam.errors import InputError
from crosscam.times import zone_of

MAX_CHARACTERS = 2000
#: Seconds from the sighting.
_MOMENTS = {"time": 0, "start": -10, "end": 20}
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_KNOWN = re.compile(r"camera|time|start|end|(local_)?(time|start|end):([^%]|%[YmdHMSz])+")
#: Browsers and Python disagree on where the host ends if it has other characters than these.
_SERVER = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?([/?#]|$)", re.IGNORECASE)
_SECRET = re.compile(
    r"[?&#;/][\w.-]*(pass(word|wd)?|pwd?|token|secret|key|auth|session(_?id)?|sid)=", re.IGNORECASE
)


def check_template(template: str) -> str:
    """Refuse a template that is not safe to give to every user. No message repeats it."""
    if len(template) > MAX_CHARACTERS:
        raise InputError(f"it is over {MAX_CHARACTERS:,} characters")
    fixed = _PLACEHOLDER.sub("0", template)
    if re.match(r"[^/]*//[^/]*@", fixed) or _SECRET.search(fixed):
        raise InputError(
            "users see this address, so it must hold no user, password, token or key; "
            "let them sign in at the recorder"
        )
    if not (_SERVER.match(template) and _has_valid_port(template)):
        raise InputError("it must start like https://recorder:8971/, with no placeholder there")
    if not template.isprintable() or re.search(r"[\s\\{}]", fixed):
        raise InputError("write a space as %20, \\ as %5C, and other braces as %7B and %7D")
    names = _PLACEHOLDER.findall(template)
    if not all(map(_KNOWN.fullmatch, names)):
        raise InputError(
            "its placeholders are {camera}, {time}, {start} and {end}, or a time in a format of "
            "%Y %m %d %H %M %S %z, as in {time:%Y%m%d} or {local_start:%H:%M:%S}"
        )
    if set(names) <= {"camera"}:
        raise InputError("it needs the moment: {time}, {start} or {end}")
    return template


def fill_template(template: str, camera: str, time: float, zone: str) -> str:
    """Return the address for a time in UTC seconds, with each value percent-encoded."""

    def value(placeholder: str) -> str:
        name, _, layout = placeholder.partition(":")
        if name == "camera":
            return camera
        seconds = int(time // 1) + _MOMENTS[name.removeprefix("local_")]
        if not layout:
            return str(seconds)
        clock = UTC if name in _MOMENTS else zone_of(zone)
        return datetime.fromtimestamp(seconds, clock).strftime(layout)

    return _PLACEHOLDER.sub(lambda found: quote(value(found[1]), safe=""), template)


def _has_valid_port(template: str) -> bool:
    try:
        return urlsplit(template).port != 0
    except ValueError:
        return False
