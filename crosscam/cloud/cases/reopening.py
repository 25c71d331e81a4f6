"""From a case to a new search that has its query and its answers."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from crosscam.access.roles import User
from crosscam.arrays import unit
from crosscam.cases.changes import name_of
from crosscam.cases.store import StoredCase
from crosscam.client.case_models import QUERY_VISIT, ReopenRequest
from crosscam.client.models import Result, RoundReply, SearchRequest
from crosscam.client.open_search_models import QueryInfo
from crosscam.cloud.network import Network
from crosscam.cloud.searches.earlier import Earlier
from crosscam.cloud.searches.running import Searches
from crosscam.cloud.searches.visits import visit_number
from crosscam.cloud.wire import shown
from crosscam.errors import ConflictError, InputError, NotFoundError, UnavailableError
from crosscam.search.messages import Anchor, Upload
from crosscam.search.protocol import Exchange
from crosscam.sightings import Crop, Ref


class Reopening:
    """Cameras may have dropped the case's sightings, left the site, or changed their backbone."""

    def __init__(self, network: Network, fingerprint: str, case: StoredCase) -> None:
        self._network, self._case = network, case
        self._embeddings = case.resumption.embeddings.get(fingerprint, {})
        self._bytes_down = self._bytes_up = 0

    def start(self, searches: Searches, user: User, asked: ReopenRequest) -> RoundReply:
        request = self._request(asked)
        confirmed = [
            Result(**m.model_dump(include=set(Result.model_fields))) for m in self._case.matches
        ]
        results = [
            result.model_copy(update={"round": 1, "rank": rank, "alert": None})
            for rank, result in enumerate([*confirmed, *self._rejected()], start=1)
        ]
        anchors, case = self._anchors(confirmed), self._case
        earlier = Earlier(
            case.case_id,
            case.query,
            case.query_image,
            results,
            anchors,
            self._bytes_down,
            self._bytes_up,
        )
        return searches.start(user, request, earlier)

    def _request(self, asked: ReopenRequest) -> SearchRequest:
        case, query, present = self._case, self._case.query, self._network.config.cameras
        fields = query.model_dump(
            include=QueryInfo.model_fields.keys() & SearchRequest.model_fields
        )
        fields |= {
            "reason": asked.reason or case.reason,
            "request_id": asked.request_id and f"{case.case_id} {asked.request_id}"[:512],
            "camera": query.camera if query.camera in present else None,
            "budget": min(query.budget, self._network.config.limits.budget),
        }
        for name in ("cameras", "evidence"):
            if fields[name] is not None:
                fields[name] = [camera for camera in fields[name] if camera in present]
                if not fields[name]:
                    raise ConflictError("the site no longer has any camera that the case searched")
        if self._query_is_stored():
            fields |= {} if query.recorded_time else {"camera": None, "time": None}
        elif query.kind in ("sighting", "image", "embedding"):
            embedding = self._embedding(QUERY_VISIT, case.query_image)
            if embedding is None:
                raise ConflictError(
                    "the case cannot be reopened: no camera holds its query, and the case has"
                    " neither a picture of it nor an embedding for the site's backbone"
                )
            fields |= {"sighting": None, "embedding": embedding.tolist()}
        return SearchRequest(**fields)

    def _query_is_stored(self) -> bool:
        if source := self._case.query.sighting:
            with suppress(NotFoundError, UnavailableError):
                found = self._network.get(source.camera, source.id)
                self._bytes_up += len(found.crop.image or b"") + found.embedding.nbytes
                return True
        return False

    def _rejected(self) -> list[Result]:
        """Return those that may still be offered, with the crops of the cameras that answer."""
        present = self._network.config.cameras
        rejected = [each for each in self._case.resumption.rejected if each.camera in present]
        done = self._upload([Ref.of(*name_of(each)) for each in rejected])
        crops = {(crop.camera, crop.id): crop for reply in done.replies for crop in reply}
        return [
            each.model_copy(update=shown(crop)) if crop else each
            for each in rejected
            if (crop := crops.get(name_of(each))) or each.camera in done.missing
        ]

    def _upload(self, refs: Sequence[Ref]) -> Exchange[list[Crop]]:
        done = self._network.exchange(Upload.of(refs)) if refs else Exchange([])
        self._bytes_down += done.bytes_down
        self._bytes_up += done.bytes_up
        return done

    def _anchors(self, confirmed: Sequence[Result]) -> list[Anchor]:
        firsts = {result.visit: result for result in reversed(confirmed)}
        return [
            Anchor(
                camera=first.camera,
                key=Ref.of(*name_of(first)).key,
                time=first.time.timestamp(),
                visit=visit_number(first),
                vector=unit(embedding).astype(np.float16),
            )
            for visit, first in firsts.items()
            if (embedding := self._embedding(visit, first.image)) is not None
        ]

    def _embedding(self, visit: str, image: bytes | None) -> NDArray[np.float32] | None:
        if visit in self._embeddings:
            return np.frombuffer(self._embeddings[visit], "<f4")
        if image is not None:
            with suppress(InputError):  # Not every backbone embeds pictures.
                embedding = self._network.embed(image)
                self._bytes_down += len(image)
                self._bytes_up += embedding.nbytes
                return embedding
        return None
