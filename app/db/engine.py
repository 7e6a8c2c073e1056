"""Connections and transactions."""

import fcntl
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, create_engine, event
from sqlalchemy.orm import Session

from app.core.settings import Settings
from app.db import connections, dialect

# Host names may be alike, or differ only past the cut. Forked children share this.
PROCESS_FAMILY = secrets.token_hex(4)


def process_name(pid: int | None = None) -> str:
    """Names a process in job rows and to PostgreSQL, which keeps 63 ASCII characters of it."""
    host = re.sub(r"[^A-Za-z0-9_.-]", "?", socket.gethostname())
    return f"feedline:{pid or os.getpid()}@{host[:36]}/{PROCESS_FAMILY}"


class Database:
    """Connections stay in autocommit; `write` and `snapshot` begin their own transactions."""

    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = settings.home / "feedline.db"
        self._lock_file = None if settings.database_url else file.with_suffix(".lock")
        if self._lock_file:
            _make_private(file)
        self._idle_ms = int(settings.lease_seconds * 4000)
        self.engine = create_engine(
            settings.database_url or URL.create("sqlite", database=str(file)),
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=4 if settings.database_url else -1,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "handle_error", connections.notice_pooler_hang_up)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """No transaction: each statement sees what is committed when it starts."""
        with Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Every statement sees the same instant."""
        with self.read() as session:
            self._begin(session, dialect.BEGIN_SNAPSHOT)
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends. Never nest it: SQLite has one writer."""
        with self._turn_to_write(), self.read() as session:
            self._begin(session, dialect.BEGIN_WRITE)
            yield session
            session.commit()

    @contextmanager
    def alone(self) -> Iterator[Session]:
        """No transaction and, on SQLite, no other writer: for work on the file itself."""
        with self._turn_to_write(), self.read() as session:
            yield session

    def close(self) -> None:
        """Close idle connections, as a process must before it forks. Later use opens new ones."""
        self.engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's own wait polls and is not fair: an import would starve small writers."""
        if self._lock_file is None:
            yield
            return
        lock = os.open(self._lock_file, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)

    def _begin(self, session: Session, begin: dict[str, str]) -> None:
        connection = session.connection()
        connection.exec_driver_sql(begin[self.engine.name] + connection.info.get("after_begin", ""))

    def _connect(self, driver: Any, record: Any, arguments: Any, options: dict[str, Any]) -> Any:
        if self._lock_file:
            return connections.open_sqlite(driver, arguments, options)
        connection, record.info["after_begin"] = connections.open_postgresql(
            driver, options, process_name(), self._idle_ms
        )
        return connection


def _make_private(file: Path) -> None:
    """The data folder may be open to others. SQLite gives its log the mode of the database."""
    # Only a new file is opened here: closing one drops every lock that this process has on it.
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    for path in file.parent.glob(f"{file.name}*"):
        with suppress(FileNotFoundError):
            if (mode := path.stat().st_mode) & 0o007:
                path.chmod(mode & 0o700)
