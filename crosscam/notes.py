"""Small durable notes, kept in the file of the store that they are about."""

from collections.abc import Iterator, MutableMapping

from crosscam.database import Database

#: The note in which a store names the last erasure that it has carried out.
LAST_ERASURE = "last erasure"


def create(table: str = "notes") -> str:
    """Return the statement that makes a table of notes."""
    return f"CREATE TABLE {table} (key TEXT PRIMARY KEY, value TEXT NOT NULL)"


class Notes(MutableMapping[str, str]):
    """Thread-safe. A change is durable once it returns."""

    def __init__(self, database: Database, table: str = "notes") -> None:
        self._database = database
        self._table = table

    def __getitem__(self, key: str) -> str:
        for (value,) in self._run("SELECT value FROM {} WHERE key = ?", key):
            return value
        raise KeyError(key)

    def __setitem__(self, key: str, value: str) -> None:
        self._run("INSERT OR REPLACE INTO {} VALUES (?, ?)", key, value)

    def __delitem__(self, key: str) -> None:
        if not self._run("DELETE FROM {} WHERE key = ? RETURNING key", key):
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._run("SELECT key FROM {}"))

    def __len__(self) -> int:
        return self._run("SELECT count(*) FROM {}")[0][0]

    def _run(self, statement: str, *values: str) -> list[tuple]:
        with self._database.transaction() as db:
            return db.execute(statement.format(self._table), values).fetchall()
