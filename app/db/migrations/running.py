"""Running Alembic on a connection whose transaction the caller owns."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy.orm import Session


def alembic_config(session: Session, **context_options: Any) -> Config:
    config = Config(attributes={"connection": session.connection(), **context_options})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(session: Session) -> None:
    command.upgrade(alembic_config(session), "head")
