"""Saving, reading and exporting cases. Each change commits together with its audit entry."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import UTC, datetime

from crosscam.access.roles import User
from crosscam.cases.export import export_zip
from crosscam.client.case_models import Case, CaseInfo, CaseRequest
from crosscam.cloud.network import Network
from crosscam.cloud.overview import Overview
from crosscam.cloud.searches.keeping import OpenSearches
from crosscam.cloud.stores.stores import Stores


class Cases:
    def __init__(
        self, stores: Stores, network: Network, searches: OpenSearches, overview: Overview
    ) -> None:
        self._stores, self._cases, self._record = stores, stores.cases, stores.audit.record
        self._network, self._searches, self._overview = network, searches, overview
        self.visible = stores.cases.visible

    def save(self, user: User, request: CaseRequest) -> CaseInfo:
        """Keep a search's query and confirmed matches, for those who may open the search."""
        search, about = self._searches.read(user, request.search_id), self._overview.site(user)
        matches = [result for result in search.results if result.verdict == "confirmed"]
        cameras = {search.query.camera, *(match.camera for match in matches)}
        case = Case(
            **dict(request),
            case_id=secrets.token_hex(8),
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
            zones={camera: self._network.config.zone_of(camera) for camera in cameras if camera},
        )
        with self._stores.database.writing():
            info = self._cases.save(case)
            self._record(user.name, "save case", case=case.case_id, search=case.search_id)
        return info

    def read(self, user: User, case_id: str) -> Case:
        case = self._cases.read(user, case_id)
        self._record(user.name, "read case", case=case_id)
        return case

    def export(self, user: User, case_id: str) -> bytes:
        """Return a case as a zip file."""
        content = export_zip(self._cases.read(user, case_id), user.name)
        digest = hashlib.sha256(content).hexdigest()
        self._record(user.name, "export case", case=case_id, sha256=digest)
        return content

    def share(self, user: User, case_id: str, names: Collection[str]) -> CaseInfo:
        with self._stores.database.writing():
            self._stores.users.require(names)
            info = self._cases.share(user, case_id, names)
            self._record(user.name, "share case", case=case_id, users=info.shared_with)
        return info

    def delete(self, user: User, case_id: str) -> None:
        with self._stores.database.writing():
            self._cases.delete(user, case_id)
            self._record(user.name, "delete case", case=case_id)
