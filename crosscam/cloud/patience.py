"""How long a round may still wait for each camera host: one deadline, over all of its calls."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_waited: ContextVar[defaultdict[str, float] | None] = ContextVar("waited", default=None)


@contextmanager
def one_round() -> Iterator[None]:
    """Count the calls that this thread makes meanwhile as those of one round."""
    token = _waited.set(defaultdict(float))
    try:
        yield
    finally:
        _waited.reset(token)


def waited_s() -> defaultdict[str, float]:
    """Return the round's waits so far by host, to add to. Outside a round there are none."""
    waited = _waited.get()
    return defaultdict(float) if waited is None else waited
