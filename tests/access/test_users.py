import stat

import pytest
from pydantic import ValidationError

from crosscam.access import users
from crosscam.access.credentials import Kind, digest
from crosscam.access.roles import Role, User
from crosscam.access.users import UserStore, create_admin
from crosscam.errors import ConflictError, CredentialError, NotFoundError
from crosscam.site_database import open_site_database

ANN = User(name="ann", role=Role.OPERATOR, cameras={"gate", "yard"})


def valid(store, key):
    return any(store.find(key, kind) for kind in Kind)


@pytest.fixture
def now():
    return [1e9]


@pytest.fixture
def store(tmp_path, now):
    create_admin(tmp_path / "cloud", tmp_path / "token")
    return UserStore(open_site_database(tmp_path / "cloud"), clock=lambda: now[0])


def test_secrets_are_stored_hashed_and_files_are_owner_only(store, tmp_path):
    token = store.add(ANN).token
    admin = (tmp_path / "token").read_text().strip()
    secrets = [admin, token, store.make_link(digest(token)), store.sign_in(digest(token))[1]]
    files = list((tmp_path / "cloud").iterdir())
    assert not any(secret.encode() in file.read_bytes() for secret in secrets for file in files)
    assert {stat.S_IMODE(file.stat().st_mode) for file in [*files, tmp_path / "token"]} == {0o600}
    again = UserStore(open_site_database(tmp_path / "cloud"), clock=lambda: 0)
    assert all(valid(again, digest(secret)) for secret in secrets)


def test_revoking_a_token_ends_its_sessions_and_no_others(store):
    first, second = store.add(ANN), store.issue("ann")
    code = store.make_link(digest(first.token))
    ended = [first.token, store.sign_in(digest(first.token))[1], store.sign_in(digest(code))[1]]
    kept = [second.token, store.sign_in(digest(second.token))[1]]
    store.revoke("ann", first.id)
    assert [valid(store, digest(secret)) for secret in ended + kept] == [0, 0, 0, 1, 1]
    with pytest.raises(NotFoundError):
        store.revoke("admin", second.id)


def test_a_link_works_once_and_expires(store, now):
    key = digest(store.add(ANN).token)
    used, late = store.make_link(key), store.make_link(key)
    user, session = store.sign_in(digest(used))
    assert user == store.find(digest(session), Kind.SESSION) == ANN
    for secret in (used, session):
        with pytest.raises(CredentialError):
            store.sign_in(digest(secret))
    now[0] += users.LINK_S
    with pytest.raises(CredentialError):
        store.sign_in(digest(late))


def test_sessions_are_bounded(store, now, monkeypatch):
    monkeypatch.setattr(users, "MOST_CREDENTIALS", 3)
    key = digest(store.add(ANN).token)
    sessions = []
    for _ in range(5):
        now[0] += 1
        sessions.append(digest(store.sign_in(key)[1]))
    assert [valid(store, session) for session in sessions] == [0, 0, 1, 1, 1]


def test_a_removed_name_is_not_reused(store):
    token = store.add(ANN).token
    store.remove("ann")
    assert not valid(store, digest(token))
    with pytest.raises(ConflictError, match="removed user"):
        store.add(User(name="Ann", role=Role.OPERATOR))
    with pytest.raises(NotFoundError):
        store.issue("ann")


def test_the_last_admin_stays(store):
    (admin,) = store.accounts()
    for attempt in (
        lambda: store.remove("admin"),
        lambda: store.revoke("admin", admin.tokens[0].id),
        lambda: store.change(User(name="admin", role=Role.OPERATOR)),
    ):
        with pytest.raises(ConflictError, match="no admin"):
            attempt()
    assert store.accounts() == [admin]


@pytest.mark.parametrize(
    ("owner", "shared_with", "cameras", "allowed"),
    [
        ("ann", [], ["gate"], True),
        ("bob", ["ann"], ["gate", "yard"], True),
        ("bob", [], ["gate"], False),
        ("bob", ["ann"], ["gate", "vault"], False),
        ("ann", [], None, False),
    ],
)
def test_sharing_never_widens_a_users_cameras(owner, shared_with, cameras, allowed):
    assert ANN.may_open(owner, shared_with, cameras) is allowed


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "../x", "role": "operator"},
        {"name": "a\n", "role": "operator"},
        {"name": "a", "role": "admin", "cameras": ["gate"]},
        {"name": "a", "role": "operator", "cameras": []},
    ],
)
def test_odd_users_are_refused(fields):
    with pytest.raises(ValidationError):
        User(**fields)
