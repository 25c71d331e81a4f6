"""The typed client of a running site."""

import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from crosscam.client.audit import AuditCalls
from crosscam.client.camera_models import CameraInfo, IngestReply, Sighting
from crosscam.client.cases import CaseCalls
from crosscam.client.clips import ClipCalls
from crosscam.client.follows import FollowCalls
from crosscam.client.models import Answers, Result, RoundReply, RoundRequest, SearchRequest
from crosscam.client.open_search_models import Arrivals, SearchDetail, SearchInfo, Shares
from crosscam.client.recordings import RecordingCalls
from crosscam.client.settings import SettingsCalls
from crosscam.client.site_models import (
    Condition,
    EraseReply,
    EraseRequest,
    FitReply,
    FitRequest,
    FittingInfo,
    ModelInfo,
    SiteInfo,
    TrustReply,
    TrustRequest,
)
from crosscam.client.transport import refusal, segment
from crosscam.client.tuning import TuningCalls
from crosscam.client.users import UserCalls
from crosscam.client.wire import ARROW_STREAM
from crosscam.errors import ConflictError, InputError

if TYPE_CHECKING:
    import pyarrow as pa


class Client(UserCalls, CaseCalls, FollowCalls, ClipCalls, SettingsCalls, AuditCalls, TuningCalls):
    """One method for each route. A refusal is raised as a `crosscam.errors` class."""

    def search(self, request: SearchRequest) -> RoundReply:
        """Start a search and return its first round."""
        request = request.model_copy(update={"request_id": request.request_id or uuid.uuid4().hex})
        return self.call(RoundReply, "POST", "/v1/searches", request, repeatable=True)

    def next_round(
        self,
        last: RoundReply | SearchInfo,
        *,
        confirm: Iterable[Result] = (),
        reject: Iterable[Result] = (),
        undo: Iterable[Result] = (),
        refresh: bool = False,
    ) -> RoundReply:
        """Answer results of any earlier round, and return the round that follows `last`."""
        request = RoundRequest(
            after=last.round if isinstance(last, RoundReply) else last.last_round.round,
            confirm=[result.ref for result in confirm],
            reject=[result.ref for result in reject],
            undo=[result.ref for result in undo],
            refresh=refresh,
        )
        path = f"/v1/searches/{segment(last.search_id)}/rounds"
        return self.call(RoundReply, "POST", path, request, repeatable=True)

    def answer(self, search_id: str, answers: Answers) -> SearchInfo:
        """Record verdicts without asking for a round."""
        path = f"/v1/searches/{segment(search_id)}/answers"
        return self.call(SearchInfo, "POST", path, answers, repeatable=True)

    def get_search(self, search_id: str, *, images: bool = True) -> SearchDetail:
        """Return an open search with all of its results so far."""
        path = f"/v1/searches/{segment(search_id)}"
        return self.call(SearchDetail, "GET", path, params={"images": images})

    def arrivals(self, search_id: str) -> Arrivals:
        """Count the sightings that `next_round(refresh=True)` would take into a search."""
        return self.call(Arrivals, "GET", f"/v1/searches/{segment(search_id)}/arrivals")

    def searches(self) -> list[SearchInfo]:
        """Return the open searches that this user may see, newest first."""
        return self.call(list[SearchInfo], "GET", "/v1/searches")

    def share(self, search_id: str, users: Iterable[str]) -> SearchInfo:
        """Set who, besides its owner, may open a search."""
        path = f"/v1/searches/{segment(search_id)}/shares"
        return self.call(SearchInfo, "PUT", path, Shares(users=list(users)))

    def close_search(self, search_id: str) -> None:
        """Close a search, and drop the cloud's copies of its crops."""
        self.request("DELETE", f"/v1/searches/{segment(search_id)}")

    def add_sightings(
        self, camera: str, table: "pa.Table", *, fingerprint: str | None = None
    ) -> IngestReply:
        """Store rows of a sightings table at one camera. Sending them again changes nothing.

        `fingerprint` names the backbone that made the table's embeddings, for the site to check.
        Bad rows are listed in the reply, not raised.
        """
        from crosscam.client.arrow import write_stream

        response = self.request(
            "POST",
            f"/v1/cameras/{segment(camera)}/sightings",
            content=write_stream(table),
            content_type=ARROW_STREAM,
            params={"fingerprint": fingerprint},
            repeatable=True,
            tolerated=(ConflictError.status, InputError.status),
        )
        if not response.is_success and "refused" not in response.json():
            raise refusal(response)
        return IngestReply.model_validate_json(response.content)

    def recordings(self, camera: str) -> RecordingCalls:
        """Return the calls for one camera's recordings."""
        return RecordingCalls(self, camera)

    def recent_sightings(
        self,
        camera: str,
        *,
        before: datetime | None = None,
        before_id: str | None = None,
        limit: int = 24,
    ) -> list[Sighting]:
        """Return a camera's latest sightings with their crops, newest first.

        For the next page, give the last one's time and id as `before` and `before_id`.
        """
        params = {"before": before and before.isoformat(), "before_id": before_id, "limit": limit}
        path = f"/v1/cameras/{segment(camera)}/sightings"
        return self.call(list[Sighting], "GET", path, params=params)

    def sighting(self, camera: str, sighting_id: str) -> Sighting:
        """Return one stored sighting with its crop."""
        path = f"/v1/cameras/{segment(camera)}/sightings"
        return self.call(list[Sighting], "GET", path, params={"id": sighting_id})[0]

    def cameras(self) -> list[CameraInfo]:
        """Return each camera's health, size and last sighting."""
        return self.call(list[CameraInfo], "GET", "/v1/cameras")

    def site(self) -> SiteInfo:
        """Return the site's settings and what its model learned."""
        return self.call(SiteInfo, "GET", "/v1/site")

    def conditions(self) -> list[Condition]:
        """Return what needs an admin's attention."""
        return self.call(list[Condition], "GET", "/v1/conditions")

    def trust_clock(self, node: str | None = None) -> TrustReply:
        """Say that a node's clock is right, or that all are, which ends a hold on expiry."""
        request = TrustRequest(node=node)
        return self.call(TrustReply, "POST", "/v1/clock/trust", request, repeatable=True)

    def load_model(self, model: bytes) -> ModelInfo:
        """Replace the site model with the content of a file that `crosscam fit` wrote.

        This pauses self-fitting, as `drop_model` and `put_back_model` do.
        """
        response = self.request(
            "PUT", "/v1/model", content=model, content_type="application/octet-stream"
        )
        return ModelInfo.model_validate_json(response.content)

    def drop_model(self) -> None:
        """Go back to searching on appearance alone."""
        self.request("DELETE", "/v1/model")

    def put_back_model(self) -> ModelInfo:
        """Swap the site model with the one before it."""
        return self.call(ModelInfo, "POST", "/v1/model/put-back")

    def resume_fitting(self) -> FittingInfo:
        """Let the site fit itself again."""
        return self.call(FittingInfo, "POST", "/v1/model/resume", repeatable=True)

    def fit(self, request: FitRequest | None = None) -> FitReply:
        """Fit a model on the site's own galleries, and put it to use if it passes its check."""
        return self.call(FitReply, "POST", "/v1/model/fit", request or FitRequest())

    def erase(self, request: EraseRequest) -> EraseReply:
        """Erase sightings from the cameras and the cloud."""
        return self.call(EraseReply, "POST", "/v1/erasures", request)
