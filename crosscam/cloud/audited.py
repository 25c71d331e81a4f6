"""Changes to users and cases. Each commits only once its audit entry is on disk."""

from collections.abc import Collection

from crosscam.access.audit import AuditLog
from crosscam.access.roles import User
from crosscam.access.users import IssuedToken, UserStore
from crosscam.cases.store import CaseStore
from crosscam.client.case_models import Case, CaseInfo


class AuditedChanges:
    """A refused change leaves no entry. A crash between the two can leave an entry alone."""

    def __init__(self, users: UserStore, cases: CaseStore, audit: AuditLog) -> None:
        self._users, self._cases, self._record = users, cases, audit.record

    def add_user(self, admin: User, user: User) -> IssuedToken:
        with self._users.atomically():
            issued = self._users.add(user)
            self._record(admin.name, "add user", **user.model_dump(mode="json"), token_id=issued.id)
        return issued

    def change_user(self, admin: User, user: User) -> None:
        with self._users.atomically():
            self._users.change(user)
            self._record(admin.name, "change user", **user.model_dump(mode="json"))

    def remove_user(self, admin: User, name: str) -> None:
        with self._users.atomically():
            self._users.remove(name)
            self._record(admin.name, "remove user", name=name)

    def issue_token(self, admin: User, name: str) -> IssuedToken:
        with self._users.atomically():
            issued = self._users.issue(name)
            self._record(admin.name, "issue token", name=name, token_id=issued.id)
        return issued

    def revoke_token(self, admin: User, name: str, token_id: str) -> None:
        with self._users.atomically():
            self._users.revoke(name, token_id)
            self._record(admin.name, "revoke token", name=name, token_id=token_id)

    def sign_in(self, secret_digest: str) -> tuple[User, str]:
        with self._users.atomically():
            user, secret = self._users.sign_in(secret_digest)
            self._record(user.name, "sign in")
        return user, secret

    def save_case(self, case: Case) -> CaseInfo:
        with self._cases.atomically():
            info = self._cases.save(case)
            self._record(case.owner, "save case", case=case.case_id, search=case.search_id)
        return info

    def share_case(self, user: User, case_id: str, names: Collection[str]) -> CaseInfo:
        self._users.require(names)
        with self._cases.atomically():
            info = self._cases.share(user, case_id, names)
            self._record(user.name, "share case", case=case_id, users=info.shared_with)
        return info

    def delete_case(self, user: User, case_id: str) -> None:
        with self._cases.atomically():
            self._cases.delete(user, case_id)
            self._record(user.name, "delete case", case=case_id)
