"""A stream's address as an admin gives it over HTTP, where it must name a camera and no more."""

import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, urlsplit

from crosscam.errors import InputError
from crosscam.ingest.config import STREAM_SCHEMES

#: Narrower than any parser of URLs, so that FFmpeg cannot find another protocol or host in it.
_ADDRESS = re.compile(
    rf"(?:{'|'.join(STREAM_SCHEMES)})://"
    r"(?:[\w.~!$&'()*+,;=%:-]*@)?"
    r"(?:[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:.]+\])(?::[1-9]\d{0,4})?"
    r"(?:[/?][!\"$-\[\]-~]*)?",
    re.ASCII,
)


@dataclass(frozen=True)
class StreamAddress:
    """A URL in parts, each as it is written in the URL."""

    scheme: str
    host: str
    #: The path and the query, where some cameras want their password.
    rest: str = field(repr=False)
    user: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def stored(cls, url: str) -> Self:
        """Take apart a URL that the site's settings have accepted."""
        parts = urlsplit(url)
        rest = parts.path + (f"?{parts.query}" if parts.query else "")
        host = parts.netloc.rpartition("@")[2]
        return cls(parts.scheme, host, rest, parts.username or "", parts.password or "")

    @classmethod
    def given(cls, url: str) -> Self:
        """Take apart a URL from a request. The refusal does not repeat it."""
        if not _ADDRESS.fullmatch(url.strip()):
            raise InputError(
                "an address must look like rtsp://host:554/path, and may also start with rtsps, "
                "http or https; give the user and the password apart from it"
            )
        return cls.stored(url.strip())

    @property
    def url(self) -> str:
        login = f"{self.user}:{self.password}" if self.password else self.user
        return f"{self.scheme}://{login}{'@' * bool(login)}{self.host}{self.rest}"

    def same_server(self, other: Self) -> bool:
        return (self.scheme, self.host.lower()) == (other.scheme, other.host.lower())

    def same_stream(self, other: Self) -> bool:
        return self.same_server(other) and self.rest == other.rest

    def after(self, earlier: Self | None) -> Self:
        """Keep the earlier login, if this has none and it would go to the same server."""
        if earlier is None or self.user or self.password or not self.same_server(earlier):
            return self
        return replace(self, user=earlier.user, password=earlier.password)

    def with_login(self, user: str | None, password: str | None) -> Self:
        """Set the parts that are given, as they were typed."""
        return replace(
            self,
            user=self.user if user is None else quote(user, safe=""),
            password=self.password if password is None else quote(password, safe=""),
        )
