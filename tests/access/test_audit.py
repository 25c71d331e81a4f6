import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from crosscam.access.audit import AuditLog, read_all, verify
from crosscam.errors import ConflictError
from crosscam.site_database import open_site_database


@pytest.fixture
def log(tmp_path):
    log = AuditLog(open_site_database(tmp_path))
    for number in range(5):
        log.record("ann", "search", reason=f"Tor Süd {number}", start=datetime.now(UTC), x=0.1)
    return log


def tamper(folder, statement):
    with closing(sqlite3.connect(folder / "site.sqlite")) as sql:
        sql.executescript(f"DROP TRIGGER no_change; DROP TRIGGER no_removal; {statement}")


def test_the_chain_goes_on_after_a_restart(log, tmp_path):
    _, earlier = verify(log.entries())
    AuditLog(open_site_database(tmp_path)).record(
        "bob", "export case", user="a detail may have any name"
    )
    assert verify(read_all(lambda after: log.entries(after, limit=2)), earlier)[0] == 6


@pytest.mark.parametrize("statement", ["UPDATE entries SET user = 'bob'", "DELETE FROM entries"])
def test_the_store_only_appends(log, tmp_path, statement):
    with (
        closing(sqlite3.connect(tmp_path / "site.sqlite")) as sql,
        pytest.raises(sqlite3.IntegrityError, match="append only"),
    ):
        sql.execute(statement)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE entries SET user = 'bob'",
        "UPDATE entries SET time = '1999'",
        "UPDATE entries SET action = 'browse'",
        "UPDATE entries SET details = '{}'",
        "UPDATE entries SET details = 'broken'",
        "DELETE FROM entries",
    ],
)
def test_an_altered_entry_is_named(log, tmp_path, change):
    tamper(tmp_path, f"{change} WHERE number = 3")
    with pytest.raises(ConflictError, match="entry 3"):
        verify(log.entries())


def test_a_known_hash_shows_that_the_end_was_cut_off(log, tmp_path):
    _, known = verify(log.entries())
    tamper(tmp_path, "DELETE FROM entries WHERE number > 3")
    with pytest.raises(ConflictError, match="cut short"):
        verify(log.entries(), known)


def test_an_image_is_refused(log):
    with pytest.raises(TypeError):
        log.record("ann", "search", image=b"\xff\xd8")
    assert len(log.entries()) == 5
