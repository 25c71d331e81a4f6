"""Read numbers as people and spreadsheets write them, and never guess at an ambiguous one."""

import re
import unicodedata
from collections.abc import Iterable

from crosscam.errors import InputError

PLAIN_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[,.' ])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?", re.ASCII
)
_SHOWN_CHARACTERS = 80


def parse_number(text: str, name: str, decimal_comma: bool = False) -> float:
    """Return a number with a decimal point or comma, and perhaps marks between its thousands.

    Args:
        name: What a refusal calls it.
        decimal_comma: Whether 1,234 is known to be less than two.
    """
    plain = text
    if not text.isascii():
        plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not decimal_comma and _THOUSANDS_OR_DECIMALS.fullmatch(plain):
        raise InputError(f"the comma in {name} {text!r} is ambiguous: use a decimal point")
    if not PLAIN_NUMBER.fullmatch(plain):
        if not (grouped := _GROUPED.fullmatch(plain)):
            raise InputError(f"{name} {text[:_SHOWN_CHARACTERS]!r} is not a plain number")
        plain = plain.replace(grouped["mark"], "")
    return float(plain.replace(",", "."))


def has_decimal_commas(texts: Iterable[str]) -> bool:
    """Return whether one of these numbers has a comma that can only be a decimal one."""
    return any(
        "," in text and PLAIN_NUMBER.fullmatch(text) and not _THOUSANDS_OR_DECIMALS.fullmatch(text)
        for text in texts
    )
