"""Changes to users and their credentials. Each commits together with its audit entry."""

from crosscam.access.credentials import IssuedToken
from crosscam.access.roles import User
from crosscam.cloud.stores.stores import Stores


class Users:
    def __init__(self, stores: Stores) -> None:
        self._users, self._record = stores.users, stores.audit.record
        self._writing = stores.database.writing
        self.accounts, self.make_link = self._users.accounts, self._users.make_link
        self.sign_out = self._users.sign_out

    def named(self, name: str) -> User:
        """Return a user, to act as in this process."""
        self._users.require([name])
        return next(account for account in self.accounts() if account.name == name)

    def add(self, admin: User, user: User) -> IssuedToken:
        with self._writing():
            issued = self._users.add(user)
            self._record(admin.name, "add user", **user.model_dump(mode="json"), token_id=issued.id)
        return issued

    def change(self, admin: User, user: User) -> User:
        with self._writing():
            self._users.change(user)
            self._record(admin.name, "change user", **user.model_dump(mode="json"))
        return user

    def remove(self, admin: User, name: str) -> None:
        with self._writing():
            self._users.remove(name)
            self._record(admin.name, "remove user", name=name)

    def issue_token(self, admin: User, name: str) -> IssuedToken:
        with self._writing():
            issued = self._users.issue(name)
            self._record(admin.name, "issue token", name=name, token_id=issued.id)
        return issued

    def revoke_token(self, admin: User, name: str, token_id: str) -> None:
        with self._writing():
            self._users.revoke(name, token_id)
            self._record(admin.name, "revoke token", name=name, token_id=token_id)

    def sign_in(self, secret_digest: str) -> tuple[User, str]:
        with self._writing():
            user, secret = self._users.sign_in(secret_digest)
            self._record(user.name, "sign in")
        return user, secret
