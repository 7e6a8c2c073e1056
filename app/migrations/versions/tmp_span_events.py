"""tmp_span_events"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_span_events"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "recorded_spans",
        sa.Column("span_key", sa.LargeBinary(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("span_key", "dataset_id", name=op.f("pk_recorded_spans")),
        sqlite_with_rowid=False,
    )
