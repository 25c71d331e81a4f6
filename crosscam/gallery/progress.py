"""Durable notes of how far a camera's source has been read, kept in its gallery's file."""

from collections.abc import Iterator, MutableMapping

from crosscam.database import Database


class Progress(MutableMapping[str, str]):
    """Thread-safe. A change is durable once it returns."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __getitem__(self, key: str) -> str:
        for (value,) in self._run("SELECT value FROM progress WHERE key = ?", key):
            return value
        raise KeyError(key)

    def __setitem__(self, key: str, value: str) -> None:
        self._run("INSERT OR REPLACE INTO progress VALUES (?, ?)", key, value)

    def __delitem__(self, key: str) -> None:
        if not self._run("DELETE FROM progress WHERE key = ? RETURNING key", key):
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._run("SELECT key FROM progress"))

    def __len__(self) -> int:
        return self._run("SELECT count(*) FROM progress")[0][0]

    def _run(self, statement: str, *values: str) -> list[tuple]:
        with self._database.transaction() as db:
            return db.execute(statement, values).fetchall()
