"""Datasets that are being deleted, and whose the deleted spans and retrieval events were."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_FROM_A_SPAN = re.compile(r"([0-9a-f]{32})-([0-9a-f]{16})")
_PROMOTED_AND_DELETED = """
    SELECT DISTINCT dataset_id, event_id, event_key FROM promotions
    WHERE NOT EXISTS (
        SELECT 1 FROM retrieval_events
        WHERE retrieval_events.dataset_id = promotions.dataset_id AND id = event_key
    )
"""


def upgrade() -> None:
    op.add_column("datasets", sa.Column("deleted_at", sa.DateTime(timezone=True)))
    op.create_table(
        "deleted_spans",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_deleted_spans")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_deleted_spans_owner_id_user"), "deleted_spans", ["owner_id", "user"])
    deleted_events = op.create_table(
        "deleted_events",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("event_key", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.LargeBinary()),
        sa.Column("trace_id", sa.Text()),
        sa.Column("span_id", sa.Text()),
        sa.PrimaryKeyConstraint(
            "dataset_id", "event_id", "event_key", name=op.f("pk_deleted_events")
        ),
        sqlite_with_rowid=False,
    )
    # Of an event that is gone, only an id that OTLP made still tells its span.
    known = [
        row._asdict() | {"trace_id": ids[1], "span_id": ids[2]}
        for row in op.get_bind().execute(sa.text(_PROMOTED_AND_DELETED))
        if (ids := _FROM_A_SPAN.fullmatch(row.event_id))
    ]
    if known:
        op.bulk_insert(deleted_events, known)
