"""Limits that apply to every request, and the two checks that need more than a comparison."""

import time
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

MIB = 2**20


class RequestLimits(BaseModel):
    """The largest request that a site takes, and how many."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    body_mib: int = Field(default=64, ge=1, description="The size of a request's body.")
    json_depth: int = Field(default=16, ge=8, le=200, description="Nesting in a JSON body.")
    json_values: int = Field(
        default=2_000_000, ge=1000, description="Numbers, texts, lists and objects in a JSON body."
    )
    requests_per_s: float = Field(
        default=200, gt=0, description="For each user on each replica, with bursts of 2 seconds."
    )
    failed_sign_ins_per_s: float = Field(
        default=5, gt=0, description="Wrong credentials from one address, on each replica."
    )


class RateLimiter:
    """A token bucket for each key. Not thread-safe: it lives on one event loop."""

    MOST_KEYS = 10_000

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
        if len(self._buckets) > self.MOST_KEYS:
            del self._buckets[next(iter(self._buckets))]

    def _level(self, key: str) -> float:
        now = self._clock()
        level, then = self._buckets.get(key, (self._burst, now))
        return min(self._burst, level + (now - then) * self._per_s)


_PLAIN = bytes(set(range(256)) - set(b'"[]{},'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")] = 1
_STEP[list(b"]}")] = -1


def json_shape(text: bytes) -> tuple[int, int]:
    """Return the depth of UTF-8 JSON and an upper bound on its values, without building them."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _PLAIN)
    deepest = depth = quotes = 0
    values = 1
    for start in range(0, len(marks), MIB):
        part = np.frombuffer(marks[start : start + MIB], np.uint8)
        is_quote = part == ord('"')
        outside = part[~is_quote & ((np.cumsum(is_quote, dtype=np.int32) + quotes) % 2 == 0)]
        quotes += int(is_quote.sum())
        steps = _STEP[outside]
        deepest = max(deepest, depth + int(np.cumsum(steps, dtype=np.int32).max(initial=0)))
        depth += int(steps.sum())
        values += int((steps >= 0).sum())
    return deepest, values
