"""Saving, changing and reading cases. Each change commits together with its audit entry."""

import hashlib
import secrets
import time
from collections.abc import Callable, Collection

from crosscam.access.roles import User
from crosscam.cases import changes
from crosscam.cases.changes import name_of
from crosscam.cases.store import StoredCase
from crosscam.client.case_models import (
    Addition,
    Case,
    CaseInfo,
    CaseRequest,
    ReopenRequest,
    VisitNote,
)
from crosscam.client.models import RoundReply
from crosscam.client.open_search_models import SearchDetail
from crosscam.cloud.cases.beginning import new_case, place
from crosscam.cloud.cases.gathering import Gathered, Gathering
from crosscam.cloud.cases.reopening import Reopening
from crosscam.cloud.clips import Clips
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.searches.running import Searches
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import ConflictError


class KeptCases:
    def __init__(
        self, stores: Stores, network: Network, models: ModelStore, searches: Searches, clips: Clips
    ) -> None:
        self._stores, self._cases, self._record = stores, stores.cases, stores.audit.record
        self._network, self._models, self._searches, self._clips = network, models, searches, clips

    def visible(self, user: User) -> list[CaseInfo]:
        """Return the cases that a user may open, newest first."""
        return self._stores.users.without_removed(self._cases.visible(user))

    def save(self, user: User, request: CaseRequest) -> CaseInfo:
        """Keep a search's query, answers and clips, for those who may open the search."""
        asked = f"{user.name} {request.search_id} {request.request_id or secrets.token_hex()}"
        case_id = hashlib.blake2b(asked.encode(), digest_size=8).hexdigest()
        if earlier := self._cases.find(user, case_id):
            return earlier
        began, search = time.time(), self._search(user, request)
        if search.case_id:
            raise ConflictError(f"this search reopens case {search.case_id}: add to that case")
        state = self._searches.load(user, search.search_id).state
        case = new_case(case_id, user, request, search, state, self._network.config)
        case.plan = self._stores.plan.read()
        self._take(user, search)(case)
        with self._stores.case_clips.copying():
            self._gather(case).add_to(case)
            self._refuse_erased(began, search, case)
            with self._stores.database.writing():
                if earlier := self._cases.find(user, case_id):
                    return earlier
                self._cases.save(case)
                self._record(user.name, "save case", case=case_id, search=case.search_id)
        return case.info

    def reopen(self, user: User, case_id: str, request: ReopenRequest) -> RoundReply:
        """Start a search that has a case's query and answers, and run its next round."""
        case = self._whole(user, case_id)
        self._record(user.name, "reopen case", case=case_id)
        reopening = Reopening(self._network, self._models.backbone.fingerprint, case)
        return reopening.start(self._searches, user, request)

    def add(self, user: User, case_id: str, addition: Addition) -> CaseInfo:
        """Bring a case up to date with the answers of a search that reopened it."""
        began, draft = time.time(), self._whole(user, case_id)
        search = self._search(user, addition)
        if search.case_id != case_id:
            raise ConflictError("only a search that reopened this case can be added to it")
        take = self._take(user, search)
        take(draft)
        with self._stores.case_clips.copying():
            found = self._gather(draft)
            self._refuse_erased(began, search, draft)

            def change(case: StoredCase) -> None:
                take(case)
                found.add_to(case)

            return self._change(user, case_id, change, "add to case", search=search.search_id)

    def fetch(self, user: User, case_id: str) -> CaseInfo:
        """Ask the cameras again for the clips and the provenance that a case lacks."""
        draft = self._whole(user, case_id)
        with self._stores.case_clips.copying():
            found = self._gather(draft)

            def change(case: StoredCase) -> None:
                found.add_to(case)
                changes.log_fetching(case, user, len(found.clips), len(found.provenance))

            return self._change(user, case_id, change, "fetch for case")

    def note(self, user: User, case_id: str, note: VisitNote) -> CaseInfo:
        """Set the note on one visit."""
        return self._change(
            user,
            case_id,
            lambda case: changes.set_note(case, user, note),
            "note case",
            visit=note.visit,
        )

    def share(self, user: User, case_id: str, names: Collection[str]) -> CaseInfo:
        def change(case: StoredCase) -> None:
            changes.set_shares(case, user, names)
            self._stores.users.require_able(names, case.query.evidence)

        return self._change(user, case_id, change, "share case", users=sorted(set(names)))

    def read(self, user: User, case_id: str) -> Case:
        case = self._whole(user, case_id)
        self._record(user.name, "read case", case=case_id)
        return case.shown

    def delete(self, user: User, case_id: str) -> None:
        """Delete a case with its crops and video, and close the searches that reopened it."""
        stores = self._stores
        with stores.database.writing():
            self._cases.delete(user, case_id)
            self._record(user.name, "delete case", case=case_id)
        stores.case_clips.delete_all(case_id)
        with stores.turn():
            if reopened := [info for info in stores.searches.infos() if info.case_id == case_id]:
                for info in reopened:
                    stores.searches.delete(info.search_id)
                stores.searches.scrub()

    def _whole(self, user: User, case_id: str) -> StoredCase:
        """Return a case that the user may open."""
        (case,) = self._stores.users.without_removed([self._cases.read(user, case_id)])
        if not case.history:  # Release 0.1.0 kept none, and no places.
            changes.begin_history(case)
        if not case.places:
            place(case, self._network, self._models.info())
        return case

    def _search(self, user: User, request: Addition) -> SearchDetail:
        search = self._searches.read(user, request.search_id)
        confirmed = {name_of(each) for each in search.results if each.verdict == "confirmed"}
        if request.matches is not None and set(map(name_of, request.matches)) != confirmed:
            raise ConflictError("the search has moved on: other crops are confirmed now")
        return search

    def _take(self, user: User, search: SearchDetail) -> Callable[[StoredCase], None]:
        """Return the change that brings a case up to date with a search."""
        answers = changes.latest_answers(self._stores.audit.answers_in(search.search_id))
        config, model = self._network.config, self._models.info()
        removed = {each.name: each.zone for each in search.removed_cameras}
        named = search.query.origins | {gap.camera for gap in search.last_round.not_recording}
        named |= {each.camera for each in search.results if each.verdict == "confirmed"}
        zones = {name: removed.get(name) or config.zone_of(name) for name in named}

        def take(case: StoredCase) -> None:
            case.zones = zones | case.zones
            changes.take_answers(case, user, search, answers)
            place(case, self._network, model)

        return take

    def _gather(self, case: StoredCase) -> Gathered:
        fingerprint = self._models.backbone.fingerprint
        return Gathering(self._stores, self._network, self._clips, fingerprint, case).run()

    def _refuse_erased(self, began: float, search: SearchDetail, case: StoredCase) -> None:
        """An erasure while the clips were copied could not tell its admin of this case."""
        new = [Copy.of(each, began) for each in case.matches if each.search_id == search.search_id]
        with self._stores.turn():
            self._stores.erasures.refuse_erased(began, new)

    def _change(
        self,
        user: User,
        case_id: str,
        change: Callable[[StoredCase], None],
        action: str,
        **details: object,
    ) -> CaseInfo:
        """Change a case as it is now. If that leaves it as it was, nothing is written."""
        with self._stores.database.writing():
            case = self._whole(user, case_id)
            before = case.model_copy(deep=True)
            change(case)
            if case != before:
                self._cases.replace(case)
                self._record(user.name, action, case=case_id, **details)
        if set(map(name_of, before.matches)).difference(map(name_of, case.matches)):
            self._stores.database.scrub()
        dropped = {clip.sha256 for clip in before.clips} - {clip.sha256 for clip in case.clips}
        self._stores.case_clips.delete(case_id, dropped)
        return case.info
