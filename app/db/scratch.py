"""Room for sorting and grouping more than should be held in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


def keep_scratch_in(folder: Path) -> None:
    """For all of this process's SQLite connections. The system's folder is often memory."""
    with closing(sqlite3.connect(":memory:")) as connection:
        quoted = str(folder).replace("'", "''")
        connection.execute(f"PRAGMA temp_store_directory = '{quoted}'")


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """It spills to a temporary file that has no name, so even a kill leaves nothing behind."""
    with closing(sqlite3.connect("")) as scratch:
        scratch.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; {schema}")
        yield scratch
