"""Bringing a database to this version's schema, and refusing one that has another."""

import secrets
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import dialect
from app.core.database import Database
from app.core.errors import Conflict
from app.core.models import Install

_FOLDER = Path(__file__).parent


class WrongSchema(Conflict):
    """The database belongs to an older or a newer Feedline."""

    code = "wrong_schema"


def alembic_config(**context_options: Any) -> Config:
    config = Config(attributes=context_options)
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def migrate(db: Database) -> None:
    """In one transaction. Any number of processes may ask at once."""
    with db.write() as session:
        dialect.lock_for_migration(session)
        upgrade(session)
        if session.scalar(select(Install)) is None:
            session.add(Install(name=secrets.token_hex(4)))


def upgrade(session: Session) -> None:
    if not _is_current(session):
        command.upgrade(alembic_config(connection=session.connection()), "heads")


def require_current(db: Database) -> None:
    with db.read() as session:
        if not _is_current(session):
            raise WrongSchema(
                "The database is empty, or its schema is older than this Feedline's. "
                "Run `feedline migrate`."
            )


def _is_current(session: Session) -> bool:
    scripts = ScriptDirectory(_FOLDER)
    stored = set(MigrationContext.configure(session.connection()).get_current_heads())
    if not stored <= {script.revision for script in scripts.walk_revisions()}:
        raise WrongSchema(
            "The database's schema is newer than this Feedline's. "
            "Upgrade Feedline, or restore a backup from before the migration."
        )
    return stored == set(scripts.get_heads())
