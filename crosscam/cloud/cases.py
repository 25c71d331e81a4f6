"""Saving, reading and exporting cases. Each change commits together with its audit entry."""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from crosscam.access.roles import User
from crosscam.cases.export import export_zip
from crosscam.client.case_models import Case, CaseInfo, CaseRequest
from crosscam.client.models import Result
from crosscam.client.wire import SightingRef
from crosscam.cloud.network import Network
from crosscam.cloud.overview import Overview
from crosscam.cloud.places import removed_cameras
from crosscam.cloud.searches.keeping import OpenSearches
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import ConflictError


class Cases:
    def __init__(
        self, stores: Stores, network: Network, searches: OpenSearches, overview: Overview
    ) -> None:
        self._stores, self._cases, self._record = stores, stores.cases, stores.audit.record
        self._network, self._searches, self._overview = network, searches, overview

    def visible(self, user: User) -> list[CaseInfo]:
        """Return the cases that a user may open, newest first."""
        return self._stores.users.without_removed(self._cases.visible(user))

    def save(self, user: User, request: CaseRequest) -> CaseInfo:
        """Keep a search's query and confirmed matches, for those who may open the search."""
        asked = f"{user.name} {request.search_id} {request.request_id or secrets.token_hex()}"
        case_id = hashlib.blake2b(asked.encode(), digest_size=8).hexdigest()
        if earlier := self._cases.find(user, case_id):
            return earlier
        search, about = self._searches.read(user, request.search_id), self._overview.site(user)
        matches = [result for result in search.results if result.verdict == "confirmed"]
        if request.matches is not None and _names(request.matches) != _names(matches):
            raise ConflictError("the search has moved on: other crops are confirmed now")
        cameras = search.query.origins | {match.camera for match in matches}
        zones = {camera: self._network.config.zone_of(camera) for camera in cameras}
        zones |= {each.name: each.zone for each in search.removed_cameras if each.name in cameras}
        case = Case(
            **request.model_dump(include={"search_id", "title", "note"}),
            case_id=case_id,
            owner=user.name,
            shared_with=sorted({search.owner, *search.shared_with} - {user.name}),
            saved=datetime.now(UTC),
            match_count=len(matches),
            searched_by=search.owner,
            reason=search.reason,
            query=search.query,
            cost=search.last_round.cost,
            site=about.name,
            simulated=about.simulated,
            zone=about.zone,
            backbone=about.backbone,
            fingerprint=search.fingerprint,
            model_version=search.model_version,
            query_image=search.query_image,
            matches=sorted(matches, key=lambda match: match.time),
            zones=zones,
            plan=self._stores.plan.read(),
        )
        self._place(case, user)
        with self._stores.database.writing():
            if earlier := self._cases.find(user, case_id):
                return earlier
            info = self._cases.save(case)
            self._record(user.name, "save case", case=case.case_id, search=case.search_id)
        return info

    def read(self, user: User, case_id: str) -> Case:
        case = self._whole(user, case_id)
        self._record(user.name, "read case", case=case_id)
        return case

    def export(self, user: User, case_id: str) -> bytes:
        """Return a case as a zip file."""
        content = export_zip(self._whole(user, case_id), user.name)
        digest = hashlib.sha256(content).hexdigest()
        self._record(user.name, "export case", case=case_id, sha256=digest)
        return content

    def share(self, user: User, case_id: str, names: Collection[str]) -> CaseInfo:
        with self._stores.database.writing():
            info = self._cases.share(user, case_id, names)
            self._stores.users.require_able(names, info.query.evidence)
            self._record(user.name, "share case", case=case_id, users=info.shared_with)
        return info

    def delete(self, user: User, case_id: str) -> None:
        with self._stores.database.writing():
            self._cases.delete(user, case_id)
            self._record(user.name, "delete case", case=case_id)

    def _whole(self, user: User, case_id: str) -> Case:
        (case,) = self._stores.users.without_removed([self._cases.read(user, case_id)])
        if not case.places:  # Release 0.1.0 saved none.
            self._place(case, user)
        return case

    def _place(self, case: Case, user: User) -> None:
        """Give a case the present positions and links of the cameras of its evidence."""
        evidence, model = case.query.evidence, self._overview.site(user).model
        cameras = self._network.config.cameras
        present = cameras.keys() if evidence is None else cameras.keys() & evidence
        places = {name: cameras[name].position for name in present}
        places |= {each.name: each.position for each in removed_cameras(self._network, case.zones)}
        case.places = dict(sorted(places.items()))
        links = model.links if model else []
        case.links = [link for link in links if link.source in places and link.target in places]


def _names(sightings: Iterable[SightingRef | Result]) -> set[tuple[str, str]]:
    return {(each.camera, each.id) for each in sightings}
