"""The storage's marker, and indexes for filtered lists of jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "install",
        sa.Column("has_marked_storage", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.create_index(
        "ix_jobs_kind",
        "jobs",
        ["owner_id", "kind", "id"],
        unique=False,
        sqlite_where=sa.text("kind != 'annotation'"),
        postgresql_where=sa.text("kind != 'annotation'"),
    )
    op.create_index(
        "ix_jobs_project",
        "jobs",
        ["owner_id", "project_slug", "id"],
        unique=False,
        sqlite_where=sa.text("project_slug IS NOT NULL"),
        postgresql_where=sa.text("project_slug IS NOT NULL"),
    )
    op.create_index(
        "ix_jobs_stopped",
        "jobs",
        ["owner_id", "status", "id"],
        unique=False,
        sqlite_where=sa.text("status = 'failed' OR status = 'cancelled'"),
        postgresql_where=sa.text("status = 'failed' OR status = 'cancelled'"),
    )
