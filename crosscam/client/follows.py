"""The client's calls for follows and their alerts."""

import time
from collections.abc import Iterator

from httpx_sse import EventSource

from crosscam.client.follow_models import EVENT_STREAM, Alert, FollowInfo, FollowRequest, WhereNext
from crosscam.client.transport import Transport, segment
from crosscam.errors import TooManyRequestsError, UnavailableError

#: The site sends something at least every 10 s.
_SILENCE_S = 35.0
_PAUSES_S = (0.25, 0.5, 1.0, 2.0)


class FollowCalls(Transport):
    """Start, renew and end follows, and read or wait for their alerts."""

    def follow(
        self, search_id: str, reason: str = "", duration_s: float | None = None
    ) -> FollowInfo:
        """Have the cameras watch for a search's target, or renew the follow that it has."""
        request = FollowRequest(reason=reason, duration_s=duration_s)
        return self.call(FollowInfo, "PUT", _path(search_id), request)

    def get_follow(self, search_id: str) -> FollowInfo:
        """Return a search's follow, running or ended."""
        return self.call(FollowInfo, "GET", _path(search_id))

    def end_follow(self, search_id: str) -> FollowInfo:
        """End a search's follow. The search stays open."""
        return self.call(FollowInfo, "DELETE", _path(search_id))

    def follows(self) -> list[FollowInfo]:
        """Return the follows of the open searches that this user may open."""
        return self.call(list[FollowInfo], "GET", "/v1/follows")

    def where_next(self, search_id: str) -> WhereNext:
        """Return the cameras at which a search's target is likeliest to appear next, and when."""
        return self.call(WhereNext, "GET", f"/v1/searches/{segment(search_id)}/next")

    def alerts(
        self, search_id: str | None = None, *, after: int = 0, images: bool = True
    ) -> list[Alert]:
        """Return the alerts so far whose number is above `after`, in order.

        They are those of one search, or else of all that are this user's or shared with them.
        """
        alerts: list[Alert] = []
        params = {"search_id": search_id, "images": images}
        while page := self.call(list[Alert], "GET", "/v1/alerts", params=params | {"after": after}):
            alerts, after = alerts + page, page[-1].number
        return alerts

    def listen(
        self, search_id: str | None = None, *, after: int = 0, images: bool = True
    ) -> Iterator[Alert]:
        """Yield the same alerts, and then each new one as it is raised; see `events`."""
        events = self.events(search_id, after=after, images=images)
        return (event for event in events if isinstance(event, Alert))

    def events(
        self, search_id: str | None = None, *, after: int = 0, images: bool = True
    ) -> Iterator[Alert | FollowInfo | UnavailableError]:
        """Yield each alert once, and each follow whenever it changes, until `search_id`'s ends.

        When the site is lost, it yields the error, and then waits for the site and goes on where
        it was. Any other refusal is raised, as when the token is revoked.
        """
        failures = 0
        while True:
            params = {"search_id": search_id, "after": after, "images": images}
            try:
                with self.stream("/v1/alerts", params, EVENT_STREAM, _SILENCE_S) as response:
                    failures = 0
                    for event in EventSource(response).iter_sse():
                        if event.event == "alert":
                            alert = Alert.model_validate_json(event.data)
                            after = alert.number
                            yield alert
                        elif event.event == "follow":
                            yield (follow := FollowInfo.model_validate_json(event.data))
                            if search_id and follow.ended:
                                return
            except (UnavailableError, TooManyRequestsError) as error:
                if not failures:
                    yield UnavailableError(str(error))
                failures += 1
            time.sleep(_PAUSES_S[min(failures, len(_PAUSES_S) - 1)])


def _path(search_id: str) -> str:
    return f"/v1/searches/{segment(search_id)}/follow"
