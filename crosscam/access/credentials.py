"""The forms of a credential.

Its secret is 256 random bits, so a plain SHA-256 is as hard to reverse as a slow hash.
"""

import hashlib
import os
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel

from crosscam.access.roles import User


class Kind(StrEnum):
    """A token goes in a header, a session in a cookie; a link's code buys one session."""

    TOKEN = "token"
    SESSION = "session"
    LINK = "link"


class Token(BaseModel):
    """A token as it is listed, without its secret."""

    id: str
    created: datetime


class IssuedToken(BaseModel):
    """A new token. This is the only time that it is shown."""

    user: str
    id: str
    token: str


class Account(User):
    """A user, with their tokens."""

    tokens: tuple[Token, ...]


def digest(secret: str) -> str:
    """Return the form in which a secret is stored."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def write_secret(path: Path, secret: str) -> None:
    """Write a file that only its owner can read."""
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(secret + "\n")
