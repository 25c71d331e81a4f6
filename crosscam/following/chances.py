"""From a follow's score to the chance that an alert is true.

The search's score is fitted for a target who is there, and on sightings, not on the first crop of
a visit to pass a bar. The numbers here correct for that. They are fixed, were set on replays of
Market-1501, and are checked by `benchmarks.alerts`.
"""

import math

from crosscam.arrays import probability

_SLOPE, _INTERCEPT = 0.8, -1.0
#: Some strangers cannot be told from the target.
_CEILING = 0.98
#: Below this, how many alerts are true depends on the site: on how many there look alike.
_HOLDS_FROM = 0.95
#: The chance that the target is on the site, as the search assumes it: once a visit of theirs is
#: known; with nothing to go by; and if the camera that a photo names recorded no such visit.
SEEN, UNKNOWN, UNSEEN = 0.94, 0.5, 0.1


def chance(score: float) -> float:
    """Return the estimate for an alert with this score, to which `offset` has been added."""
    return _CEILING * float(probability(_SLOPE * score + _INTERCEPT))


def stated(score: float) -> float | None:
    """Return the probability to show with an alert, unless it would depend on the site."""
    return value if (value := chance(score)) >= _HOLDS_FROM else None


def bar(least_chance: float) -> float:
    """Return the score that has this `chance`."""
    return (math.log(least_chance / (_CEILING - least_chance)) - _INTERCEPT) / _SLOPE


def offset(presence: float, pooled: int) -> float:
    """Return what to add to the scores of a probe.

    `pooled` is the number of visits in its look besides the query's. A look that several cameras
    have a part in is closer to everyone's.
    """
    flattery = min(1 + 0.45 * math.log(pooled), 1.8) if pooled else 0.0
    return math.log(presence) / _SLOPE - flattery
