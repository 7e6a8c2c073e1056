"""Named keys, the source of an annotation, and annotation queues."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("name", sa.Text()))
    op.add_column("retrieval_events", sa.Column("reviewer", sa.Text()))
    _add_sources()


def _add_sources() -> None:
    """The source stays unknown if the job that wrote the row is no longer kept."""
    source = sa.Column("source", sa.Text(), server_default="unknown", nullable=False)
    op.add_column("annotations", source)
    op.add_column("annotations", sa.Column("hidden_value", sa.Text()))
    op.execute(
        """
        UPDATE annotations
        SET source = CASE api_keys.scope WHEN 'feedback' THEN 'app' ELSE 'reviewer' END
        FROM jobs JOIN api_keys ON api_keys.id = jobs.key_id
        WHERE jobs.id = annotations.job_id
        """
    )
