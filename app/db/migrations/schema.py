"""Bringing a database to this version's schema, and refusing one that has another."""

import secrets
from pathlib import Path

from sqlalchemy import inspect, select, text
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.core.models import Install
from app.db import dialect
from app.db.engine import Database

VERSIONS = Path(__file__).with_name("versions")  # each is named for its revision, and they sort


class WrongSchema(Conflict):
    """The database belongs to an older or a newer Feedline."""

    code = "wrong_schema"


def migrate(db: Database) -> None:
    """In one transaction. Any number of processes may ask at once."""
    with db.write() as session:
        dialect.lock_for_migration(session)
        if not _is_current(session):
            from app.db.migrations.running import upgrade  # Alembic would slow every start

            upgrade(session)
        if session.scalar(select(Install)) is None:
            session.add(Install(name=secrets.token_hex(4)))


def require_current(db: Database) -> None:
    with db.read() as session:
        if not _is_current(session):
            raise WrongSchema(
                "The database is empty, or its schema is older than this Feedline's. "
                "Run `feedline migrate`."
            )


def _is_current(session: Session) -> bool:
    if not inspect(session.connection()).has_table("alembic_version"):
        return False
    known = {path.stem for path in VERSIONS.glob("*.py")}
    stored = set(session.scalars(text("SELECT version_num FROM alembic_version")))
    if not stored <= known:
        raise WrongSchema(
            "The database's schema is newer than this Feedline's. "
            "Upgrade Feedline, or restore a backup from before the migration."
        )
    return max(known) in stored
