"""Named keys and reviewers, the source of an annotation, and annotation queues."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("name", sa.Text()))
    op.add_column("retrieval_events", sa.Column("reviewer", sa.Text()))
    _add_sources()
    _add_queues()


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


def _add_queues() -> None:
    op.create_table(
        "annotation_queues",
        sa.Column("id", KEY, primary_key=True),
        sa.Column("owner_id", KEY, sa.ForeignKey("owners.id"), nullable=False),
        sa.Column("display_name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text()),
        sa.Column("keys", sa.Text(), nullable=False),
        sa.Column("reviewers_per_item", sa.BigInteger(), nullable=False),
        sa.Column("updated_by_id", sa.Text()),
        sa.Column("created", TIME, nullable=False),
        sa.Column("updated", TIME, nullable=False),
        sa.Column("completed_at", TIME),
        sa.Index("ix_annotation_queues_owner_id_id", "owner_id", "id"),
        sqlite_autoincrement=True,
    )
    is_open = sa.text("completed_at IS NULL")
    op.create_table(
        "queue_items",
        sa.Column("id", KEY, primary_key=True),
        sa.Column("queue_id", KEY, _goes_with("annotation_queues.id"), nullable=False),
        sa.Column("span_key", sa.LargeBinary(), _goes_with("spans.key"), nullable=False),
        sa.Column("done_count", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("completed_at", TIME),
        sa.Index("ix_queue_items_span_key_queue_id", "span_key", "queue_id", unique=True),
        sa.Index("ix_queue_items_queue_id_id", "queue_id", "id"),
        sa.Index(
            "ix_queue_items_open", "queue_id", "id", sqlite_where=is_open, postgresql_where=is_open
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "queue_assignments",
        sa.Column("item_id", KEY, _goes_with("queue_items.id"), primary_key=True),
        sa.Column("reviewer", sa.LargeBinary(), primary_key=True),
        sa.Column("queue_id", sa.BigInteger(), nullable=False),
        sa.Column("identity_id", sa.Text(), nullable=False),
        sa.Column("turn", sa.Text(), nullable=False),
        sa.Column("held_until", TIME),
        sa.Index("ix_queue_assignments_queue_id_reviewer_turn", "queue_id", "reviewer", "turn"),
    )
    op.create_table(
        "queue_bookmarks",
        sa.Column("queue_id", KEY, _goes_with("annotation_queues.id"), primary_key=True),
        sa.Column("reviewer", sa.LargeBinary(), primary_key=True),
        sa.Column("item_id", sa.BigInteger(), nullable=False),
    )


def _goes_with(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")
