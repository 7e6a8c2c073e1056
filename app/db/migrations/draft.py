"""`python -m app.db.migrations.draft REVISION` drafts a migration from changes to the models."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from alembic import command
from sqlalchemy import TypeDecorator

from app.core.settings import Settings
from app.db.engine import Database
from app.db.migrations.running import alembic_config, upgrade
from app.db.migrations.schema import VERSIONS
from app.db.tables import Base, load_models


def draft(revision: str) -> Path:
    load_models()
    with tempfile.TemporaryDirectory() as home:
        db = Database(Settings(home=Path(home), database_url=None))
        with db.write() as session:
            upgrade(session)
            config = alembic_config(session, target_metadata=Base.metadata, render_item=_render)
            config.set_main_option("file_template", "%%(rev)s")
            command.revision(config, revision, autogenerate=True, rev_id=revision)
    path = VERSIONS / f"{revision}.py"
    path.write_text(re.sub(r" *# ###.*\n", "", path.read_text()))
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)
    return path


def _render(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """A migration must not import the models' own types, which may change after it."""
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    if kind == "server_default" and str(getattr(item, "arg", "")) == "false":
        return "sa.false()"
    return False


if __name__ == "__main__":
    print(draft(sys.argv[1]))
