"""Owners take turns in a queue. A job says its size, and whether its kind is a frequent one."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("frequent", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("jobs", sa.Column("input_bytes", sa.BigInteger(), nullable=True))
    op.add_column(
        "jobs", sa.Column("reject_bytes", sa.BigInteger(), server_default="0", nullable=False)
    )
    op.execute("UPDATE jobs SET frequent = true WHERE kind = 'annotation'")
    _replace_index("ix_jobs_kind", ["owner_id", "kind", "id"], "NOT frequent")
    _replace_index("ix_jobs_queued", ["queue", "owner_id", "id"], "status = 'queued'")


def _replace_index(name: str, columns: list[str], condition: str) -> None:
    op.drop_index(name, "jobs")
    where = sa.text(condition)
    op.create_index(name, "jobs", columns, sqlite_where=where, postgresql_where=where)
