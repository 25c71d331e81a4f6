"""The client's calls for users, tokens and sign-in links."""

from crosscam.access.credentials import Account, IssuedToken
from crosscam.access.roles import Rights, User
from crosscam.client.admin_models import SignInLink
from crosscam.client.transport import Transport, segment


class UserCalls(Transport):
    """All but `me` and `console_link` need an admin's token."""

    def me(self) -> User:
        """Return the user whose token this is."""
        return self.call(User, "GET", "/v1/session")

    def console_link(self) -> str:
        """Return an address that opens the console as this user, once, within an hour."""
        return self.url + self.call(SignInLink, "POST", "/v1/session/links").path

    def users(self) -> list[Account]:
        """Return the users, with the ids of their tokens."""
        return self.call(list[Account], "GET", "/v1/users")

    def add_user(self, user: User) -> IssuedToken:
        """Add a user and return their first token."""
        return self.call(IssuedToken, "POST", "/v1/users", user)

    def change_user(self, name: str, rights: Rights) -> User:
        """Replace a user's role and cameras."""
        return self.call(User, "PUT", f"/v1/users/{segment(name)}", rights)

    def remove_user(self, name: str) -> None:
        """Remove a user, ending their tokens and sessions."""
        self.request("DELETE", f"/v1/users/{segment(name)}")

    def issue_token(self, name: str) -> IssuedToken:
        """Give a user a further token."""
        return self.call(IssuedToken, "POST", f"/v1/users/{segment(name)}/tokens")

    def revoke_token(self, name: str, token_id: str) -> None:
        """Revoke a token, and the sessions that were opened with it."""
        self.request("DELETE", f"/v1/users/{segment(name)}/tokens/{segment(token_id)}")
