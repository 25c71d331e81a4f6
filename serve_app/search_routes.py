"""The routes for searches."""

from typing import Annotated

from fastapi import APIRouter, Query

from crosscam.client.models import Answers, RoundReply, RoundRequest, SearchRequest
from crosscam.client.open_search_models import Arrivals, SearchDetail, SearchInfo, Shares
from serve_app.access import Operator
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/searches", tags=["searches"])


@router.post("", status_code=201)
def start_search(body: SearchRequest, user: Operator, cloud: TheCloud) -> RoundReply:
    """Start a search and return its first round."""
    return cloud.playback.linked(cloud.searches.start(user, body))


@router.post("/{search_id}/rounds")
def next_round(search_id: str, body: RoundRequest, user: Operator, cloud: TheCloud) -> RoundReply:
    """Send confirmations and rejections, and get the next round. It is safe to retry."""
    return cloud.playback.linked(cloud.searches.next_round(user, search_id, body))


@router.post("/{search_id}/answers")
def answer(search_id: str, body: Answers, user: Operator, cloud: TheCloud) -> SearchInfo:
    """Record verdicts without running a round. The next round uses them."""
    return cloud.searches.answer(user, search_id, body)


@router.get("")
def list_searches(user: Operator, cloud: TheCloud) -> list[SearchInfo]:
    """Return the open searches that the caller may open, newest first."""
    return cloud.searches.visible(user)


@router.get("/{search_id}")
def read_search(
    search_id: str,
    user: Operator,
    cloud: TheCloud,
    images: Annotated[bool, Query(description="Include the crops.")] = True,
) -> SearchDetail:
    """Return a search with all of its results so far. No camera is asked."""
    return cloud.playback.linked(cloud.searches.read(user, search_id, images=images))


@router.get("/{search_id}/arrivals")
def count_arrivals(search_id: str, user: Operator, cloud: TheCloud) -> Arrivals:
    """Ask the cameras how many sightings have arrived that the search has not taken in."""
    return cloud.searches.arrivals(user, search_id)


@router.put("/{search_id}/shares")
def share_search(search_id: str, body: Shares, user: Operator, cloud: TheCloud) -> SearchInfo:
    """Set who, besides its owner, may open a search."""
    return cloud.searches.share(user, search_id, body.users)


@router.delete("/{search_id}", status_code=204)
def close_search(search_id: str, user: Operator, cloud: TheCloud) -> None:
    """Close a search, and drop the cloud's copies of its crops."""
    cloud.searches.close(user, search_id)
