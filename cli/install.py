"""Opening the configured database for a command, and setting up the local owner."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager

import structlog
from obstore.exceptions import BaseError as StorageError
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError

from app.accounts.service import create_key, ensure_owner, find_caller
from app.core.errors import FeedlineError, in_words
from app.core.settings import Settings
from app.core.storage import Storage
from app.datasets.service import ensure_project
from app.db.connections import postgresql_is_away
from app.db.engine import Database
from app.db.migrations import schema
from cli.local import OWNER, PROJECT, key_file
from cli.terminal import CommandFailed

RETRY_SECONDS = 1

log = structlog.get_logger()


class DatabaseAway(CommandFailed):
    """PostgreSQL does not answer, or is starting or stopping."""


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"FEEDLINE_{str(e['loc'][-1]).upper()}: {in_words(e)}." for e in error.errors())
        raise CommandFailed(" ".join(problems)) from None


@contextmanager
def open_database(settings: Settings, *, migrate: bool = False) -> Iterator[Database]:
    """At the current schema. A shared database is migrated only by a command that says so."""
    try:
        db = Database(settings)
        try:
            if migrate or not settings.database_url:
                schema.migrate(db)
            else:
                schema.require_current(db)
            yield db
        finally:
            db.close()
    except FeedlineError as error:
        raise CommandFailed(error.message) from None
    except DBAPIError as error:
        setting = "FEEDLINE_DATABASE_URL" if settings.database_url else "FEEDLINE_HOME"
        cause = str(error.orig).partition("\n")[0]
        failure = DatabaseAway if postgresql_is_away(error) else CommandFailed
        raise failure(f"The database cannot be used ({cause}). Check {setting}.") from None
    except OSError as error:
        raise CommandFailed(
            f"The data folder cannot be used ({error}). Set FEEDLINE_HOME."
        ) from None


def wait_for_database(start: Callable[[], None]) -> None:
    """Try again for as long as it is away, as a process does that is running already."""
    last_cause = None
    while True:
        try:
            return start()
        except DatabaseAway as away:
            if str(away) != last_cause:
                log.warning("waiting for the database", cause=(last_cause := str(away)))
            time.sleep(RETRY_SECONDS)


def require_own_storage(settings: Settings, db: Database) -> None:
    """In a child, because a process that has used obstore cannot use it again after a fork."""
    db.close()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        if fault := child.submit(_storage_fault, settings).result():
            raise CommandFailed(fault)


def _storage_fault(settings: Settings) -> str | None:
    try:
        with closing(Database(settings)) as db:
            marker = Storage(settings, db).missing_marker()
    except (StorageError, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        return f"The file storage cannot be used ({cause}). Check FEEDLINE_STORAGE_URL."
    return marker and (
        f"This database's files are in another storage: this one lacks the file {marker}. "
        "Set FEEDLINE_STORAGE_URL to the one that every host shares, or FEEDLINE_URL to use a "
        "running API. To move or restore the storage, copy all of its files here; if they are "
        "lost, make an empty file of that name."
    )


def set_up_local_owner(db: Database) -> None:
    """With a project, and a working key in a file that only this user can read."""
    file = key_file()
    with db.write() as session:
        owner = ensure_owner(session, OWNER)
        ensure_project(session, owner.id, PROJECT)
        if not (file.exists() and find_caller(session, file.read_text().strip())):
            file.unlink(missing_ok=True)
            with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as new:
                print(create_key(session, owner, "write"), file=new)
