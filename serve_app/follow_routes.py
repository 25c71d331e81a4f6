"""The routes for follows and their alerts."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from crosscam.client.follow_models import EVENT_STREAM, Alert, FollowInfo, FollowRequest, WhereNext
from serve_app.access import Operator
from serve_app.alert_stream import Listening
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1", tags=["follows"])


@router.put("/searches/{search_id}/follow")
def follow(search_id: str, body: FollowRequest, user: Operator, cloud: TheCloud) -> FollowInfo:
    """Have the cameras watch for a search's target, or renew the follow that it has."""
    return cloud.follows.start(user, search_id, body)


@router.get("/searches/{search_id}/follow")
def read_follow(search_id: str, user: Operator, cloud: TheCloud) -> FollowInfo:
    """Return a search's follow, running or ended."""
    return cloud.follows.read(user, search_id)


@router.delete("/searches/{search_id}/follow")
def end_follow(search_id: str, user: Operator, cloud: TheCloud) -> FollowInfo:
    """End a search's follow. The search stays open, with its alerts."""
    return cloud.follows.stop(user, search_id)


@router.get("/searches/{search_id}/next")
def where_next(search_id: str, user: Operator, cloud: TheCloud) -> WhereNext:
    """Return the cameras at which a search's target is likeliest to appear next, and when."""
    return cloud.follows.where_next(user, search_id)


@router.get("/follows")
def list_follows(user: Operator, cloud: TheCloud) -> list[FollowInfo]:
    """Return the follows of the open searches that the caller may open."""
    return cloud.follows.visible(user)


@router.get("/alerts", response_model=list[Alert], responses={200: {"content": {EVENT_STREAM: {}}}})
async def list_alerts(
    request: Request,
    user: Operator,
    cloud: TheCloud,
    after: Annotated[int, Query(ge=0, le=2**62, description="The last `number` you have.")] = 0,
    search_id: Annotated[
        str | None, Query(description="By default, your own searches and those shared with you.")
    ] = None,
    images: Annotated[bool, Query(description="Include the crops.")] = True,
    last_event_id: Annotated[int, Header(ge=0, le=2**62, description="Stands for `after`.")] = 0,
) -> list[Alert] | Response:
    """Return the first 200 alerts above `after`, in order.

    With `Accept: text/event-stream`, send all of them and then each new one, as server-sent
    events `alert`, and each change to a follow as an event `follow`. That stream ends when the
    credential does.
    """
    listening = Listening(request.state.proof, max(after, last_event_id), search_id, images)
    if EVENT_STREAM in request.headers.get("accept", ""):
        return await request.app.state.streams.open(cloud, listening)
    news = await run_in_threadpool(
        cloud.follows.news, user, listening.after, search_id, images=images
    )
    return news.alerts
