"""Requests and replies of the routes for follows and their alerts."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from crosscam.client.models import Result
from crosscam.client.wire import Model, Reason

EVENT_STREAM = "text/event-stream"

#: Its time ran out; a user ended it; its search was closed; its owner was removed, or may no
#: longer open its search.
FollowEnd = Literal["expired", "stopped", "closed", "access"]


class FollowRequest(Model):
    """Start a follow, or renew the one that is running."""

    reason: Reason = ""
    """Why; it goes to the audit log. It may be left out if the follow or its search has one."""
    duration_s: float | None = Field(default=None, ge=1, le=1e9)
    """From now. The site's default if not given. A renewal is cut short at `limit`."""


class FollowInfo(Model):
    """A search's follow, running or ended."""

    search_id: str
    owner: str
    reason: str
    started: datetime
    ends: datetime
    """When it will end, or when it did."""
    limit: datetime
    """No renewal goes beyond this."""
    ended: FollowEnd | None = None
    """Why it ended; null while it runs."""
    cameras: list[str] | None = None
    """The cameras that watch for the target; null for the whole site."""
    budget: int
    """The most alerts in a minute."""
    alerts: int = 0
    """How many it has raised."""
    waiting: int = 0
    """Likely visits that are held back by the budget, or whose camera has stopped answering."""
    missing: list[str] = Field(default=[])
    """Cameras that could not be told of it. They catch up when they return."""
    paused: str | None = None
    """A sentence, while no camera can score for it. It catches up afterwards."""


class Alert(Model):
    """A new visit that probably shows a followed target."""

    id: str
    """The same however often, and by whichever way, the alert is delivered."""
    number: int
    """Larger for each later alert of the site. Give the last that you have as `after`."""
    search_id: str
    raised: datetime
    result: Result
    """The visit's best crop so far. It is one of the search's results, to confirm or reject."""


class NextPlace(Model):
    """A camera at which the target may appear next."""

    camera: str
    probability: float
    """That the next visit is here, if there is one."""
    earliest: datetime
    expected: datetime
    latest: datetime
    """Eight in ten of such visits begin between `earliest` and `latest`, half by `expected`."""


class WhereNext(Model):
    """Where the target was last seen, and the likeliest cameras to see it next, best first."""

    camera: str | None
    time: datetime | None
    """Both are null if no visit is confirmed or likely, and the query has no place and time."""
    places: list[NextPlace]
