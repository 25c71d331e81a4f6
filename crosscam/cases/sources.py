"""A sighting's source as it may be shown outside the site."""

import re

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:.*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)", re.S)
#: Some cameras want their password in the path.
_STREAM_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")


def without_secrets(source: str) -> str:
    """Return a URL without its login and query, and a stream's without its path too."""
    if not (url := _URL.match(source)):
        return source
    path = "" if url["scheme"].lower() in _STREAM_SCHEMES else url["path"]
    return f"{url['scheme']}://{url['host']}{path}"
