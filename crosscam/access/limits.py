"""Limits that apply to every request, and the two checks that need more than a comparison."""

import time
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from crosscam.errors import InputError, TooLargeError

MIB = 2**20
#: In one JSON object. Each unknown key becomes a validation error, which is far larger than it.
MOST_KEYS = 100


class RequestLimits(BaseModel):
    """The largest request that a site takes, and how many."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    body_mib: int = Field(default=64, ge=1, description="The size of a request's body.")
    body_s: float = Field(default=600, gt=0, description="The time in which a body must arrive.")
    json_depth: int = Field(default=16, ge=8, le=200, description="Nesting in a JSON body.")
    json_values: int = Field(
        default=2_000_000, ge=1000, description="In a JSON body. A list or an object counts as ten."
    )
    requests_per_s: float = Field(
        default=200, gt=0, description="For each user on each replica, with bursts of 2 seconds."
    )
    failed_sign_ins_per_s: float = Field(
        default=5, gt=0, description="Wrong credentials from one address, on each replica."
    )


class RateLimiter:
    """A token bucket for each key. Not thread-safe: it lives on one event loop."""

    MOST_BUCKETS = 10_000

    def __init__(self, per_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_s = per_s
        self._burst = max(2 * per_s, 1.0)
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait_s(self, key: str) -> float:
        """Return how long `key` must wait for its next request; 0 if it need not."""
        return max(0.0, (1 - self._level(key)) / self._per_s)

    def spend(self, key: str) -> None:
        """Count one request."""
        level = self._level(key)
        self._buckets.pop(key, None)
        self._buckets[key] = (max(level - 1, 0.0), self._clock())
        if len(self._buckets) > self.MOST_BUCKETS:
            del self._buckets[next(iter(self._buckets))]

    def _level(self, key: str) -> float:
        now = self._clock()
        level, then = self._buckets.get(key, (self._burst, now))
        return min(self._burst, level + (now - then) * self._per_s)


_CONTAINER_WEIGHT = 10
_PLAIN = bytes(set(range(256)) - set(b'"[]{},:'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")] = 1
_STEP[list(b"]}")] = -1


def check_json(text: bytes, limits: RequestLimits) -> None:
    """Refuse JSON that would take far more memory to parse and validate than its size."""
    if b"\0" in text:  # Python would read it as UTF-16 or UTF-32, which this check does not.
        raise InputError("the body is not JSON in UTF-8")
    marks = _structure(text)
    values = marks.count(b",") + _CONTAINER_WEIGHT * sum(map(marks.count, b"[{"))
    # No value brings over two marks, so the second test refuses only what is not JSON.
    if values > limits.json_values or len(marks) > 2 * limits.json_values:
        raise TooLargeError(
            f"the JSON has more than the limit of {limits.json_values:,} values;"
            " send smaller batches, or Arrow"
        )
    codes = np.frombuffer(marks, np.uint8)
    depths = np.cumsum(_STEP[codes], dtype=np.int32)
    if depths.max(initial=0) > limits.json_depth:
        raise TooLargeError(f"the JSON is nested deeper than the limit of {limits.json_depth}")
    if marks.count(b":") > MOST_KEYS:
        # In order of depth, each object's colons follow its own opening brace.
        kept = (codes == ord("{")) | (codes == ord(":"))
        by_depth = codes[kept][np.argsort(depths[kept], kind="stable")]
        if b":" * (MOST_KEYS + 1) in by_depth.tobytes():
            raise TooLargeError(f"a JSON object has more than the limit of {MOST_KEYS} keys")


def _structure(text: bytes) -> bytes:
    """Return the brackets, commas and colons that lie outside of strings."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _PLAIN)
    parts, quotes = [], 0
    for start in range(0, len(marks), MIB):
        part = np.frombuffer(marks[start : start + MIB], np.uint8)
        is_quote = part == ord('"')
        outside = (np.cumsum(is_quote, dtype=np.int32) + quotes) % 2 == 0
        parts.append(part[outside & ~is_quote].tobytes())
        quotes += int(is_quote.sum())
    return b"".join(parts)
