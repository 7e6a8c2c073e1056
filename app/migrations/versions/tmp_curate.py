"""tmp_curate"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_curate"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "event_keys",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_event_keys")),
    )
    op.create_table(
        "event_pairs",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("pair_id", sa.BigInteger(), nullable=False),
        sa.Column("may_retract", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "event_id", "pair_id", name=op.f("pk_event_pairs")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_event_pairs_dataset_id_pair_id"),
        "event_pairs",
        ["dataset_id", "pair_id"],
        unique=False,
    )
    op.create_table(
        "promotions",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("event_key", sa.BigInteger(), nullable=False),
        sa.Column("review_revision", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("example_ids", sa.Text(), nullable=False),
        sa.Column("retracted_ids", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "dataset_id", "event_id", "event_key", "review_revision", name=op.f("pk_promotions")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retrieval_events",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("review_revision", sa.BigInteger(), nullable=False),
        sa.Column("promoted_revision", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("review", sa.Text(), nullable=True),
        sa.Column("search", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "id", name=op.f("pk_retrieval_events")),
        sa.UniqueConstraint(
            "dataset_id", "event_id", name=op.f("uq_retrieval_events_dataset_id_event_id")
        ),
    )
    op.create_index(
        op.f("ix_retrieval_events_dataset_id_state_id"),
        "retrieval_events",
        ["dataset_id", "state", "id"],
        unique=False,
    )
