"""The history's SQLite file: its schema, and the transactions that make concurrent writers safe.

It keeps SQLite's default journal. Unlike WAL, that works on a shared file system and leaves a single file.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gfxmatrix.errors import UsageError

DEFAULT_PATH = Path(".gfxmatrix/history.sqlite")
_APPLICATION_ID = int.from_bytes(b"gfxm", "big")
# Step N takes the schema from version N to N + 1. Add steps; never edit one.
_STEPS = (
    (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, cell TEXT NOT NULL,
            ran_on TEXT NOT NULL, status TEXT NOT NULL, tier TEXT NOT NULL,
            shard INTEGER NOT NULL, shards INTEGER NOT NULL, whole INTEGER NOT NULL,
            commit_id TEXT NOT NULL, parent TEXT NOT NULL, dirty INTEGER NOT NULL, code TEXT NOT NULL,
            started REAL NOT NULL, duration REAL NOT NULL)""",
        "CREATE INDEX runs_by_cell ON runs (cell, started)",
        """CREATE TABLE tests (
            id INTEGER PRIMARY KEY, suite TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (suite, name))""",
        """CREATE TABLE outcomes (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, test INTEGER NOT NULL,
            ran_on TEXT NOT NULL, outcome TEXT NOT NULL, duration REAL NOT NULL, margin REAL,
            PRIMARY KEY (run, test)) WITHOUT ROWID""",
    ),
)


def history_path(root: Path) -> Path:
    return Path(os.environ.get("GFXMATRIX_HISTORY") or root / DEFAULT_PATH)


@contextmanager
def connect(path: Path, *, wait: float = 120) -> Iterator[sqlite3.Connection]:
    """Create or upgrade the file. `wait` is how many seconds another writer may hold it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.parent.name == DEFAULT_PATH.parent.name:
        path.with_name(".gitignore").write_text("*\n")
    try:
        with closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            if _versions(database) != (_APPLICATION_ID, len(_STEPS)):
                with writing(database):
                    _upgrade(database, path)
            yield database
    except sqlite3.Error as error:
        raise UsageError(f"cannot use the history in {path}: {error}.") from None


@contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    # IMMEDIATE waits for the lock now; a reader that turned writer later would fail without waiting.
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _versions(database: sqlite3.Connection) -> tuple[int, int]:
    return tuple(database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone())


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    application, version = _versions(database)
    if application != _APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise UsageError(f"{path} is another program's database. Name a history file, or a new one.")
    if version > len(_STEPS):
        raise UsageError(f"{path} has schema {version}; this release knows {len(_STEPS)}. Upgrade gfxmatrix.")
    for step in _STEPS[version:]:
        for statement in step:
            database.execute(statement)
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {len(_STEPS)}")
