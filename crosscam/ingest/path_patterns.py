"""A user's pattern for the paths of a recorder's files, such as `{channel}/%Y%m%d/%H%M%S`."""

import re
from pathlib import Path

from crosscam.errors import InputError

_FIELDS = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%b": r"[A-Za-z]{3}",
    **dict.fromkeys(["%m", "%d", "%H", "%I", "%M", "%S"], r"\d\d|\d"),
    "%f": r"\d{1,9}",
    "%p": r"[AaPp][Mm]",
    "%z": r"Z|UTC|[+-]\d\d(?::?\d\d)?",
    "%s": r"\d{9,10}(?:\d{3}|\.\d+)?",
}
_CHANNELS = ("{channel}", "{camera}")
_TOKEN = re.compile(r"(%.?|\{\w*\}|\*+)")
_MOST_WILDCARDS = 4


class PathPattern:
    """Matches the end of a path, with or without its suffix. `*` is any text within one name."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = _TOKEN.split(text.replace("\\", "/").lstrip("/"))
        fields = {token[1] for token in tokens if token in _FIELDS}
        whole = all(fields & set(either) for either in ("Yy", "mb", "d", "HI", "M"))
        if fields and not ("s" in fields or (whole and ("I" in fields) == ("p" in fields))):
            raise InputError(
                f"the pattern {text!r} needs a whole time: %Y, %m, %d, %H (or %I with %p) and %M"
            )
        if sum(token.startswith("*") for token in tokens) > _MOST_WILDCARDS:
            raise InputError(f"a pattern can have at most {_MOST_WILDCARDS} of *")
        seen: set[str] = set()
        self._expression = re.compile(
            rf"(?:^|/){''.join(_expression(token, seen) for token in tokens)}(?:\.[^./]*)?$"
        )
        if not seen:
            raise InputError(f"the pattern {text!r} has neither {{channel}} nor a time")

    def read(self, path: Path) -> tuple[str | None, str | None]:
        """Return the channel and the written time of a path, each if the pattern has it."""
        found = self._expression.search(path.as_posix())
        if not found:
            raise InputError(f"its path does not fit the pattern {self.text!r}")
        parts = found.groupdict()
        return parts.pop("channel", None), _written(parts) if parts else None


def _expression(token: str, seen: set[str]) -> str:
    """A field that comes again, as in an end after a start, is matched but not read."""
    if token in _CHANNELS or token in _FIELDS:
        name, form = ("channel", "[^/]+?") if token in _CHANNELS else (token[1], _FIELDS[token])
        repeated = name in seen
        seen.add(name)
        return f"(?:{form})" if repeated else f"(?P<{name}>{form})"
    if token.startswith("*"):
        return "[^/]*?"
    if token != "%%" and _TOKEN.fullmatch(token):
        raise InputError(f"{token} is not one of {{channel}}, *, {', '.join(_FIELDS)}")
    return re.escape(token.replace("%%", "%"))


def _written(parts: dict[str, str]) -> str:
    if "s" in parts:
        return parts["s"]
    year = parts.get("Y") or f"20{parts['y']}"
    date = (
        f"{parts['d']} {parts['b']} {year}" if "b" in parts else f"{year}-{parts['m']}-{parts['d']}"
    )
    clock = f"{parts.get('H') or parts['I']}:{parts['M']:0>2}:{parts.get('S', 0):0>2}"
    return f"{date} {clock}.{parts.get('f', 0)} {parts.get('p', '')} {parts.get('z', '')}"
