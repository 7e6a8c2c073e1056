"""tmp_ops"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_ops"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "metric_totals",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "labels", name=op.f("pk_metric_totals")),
        sqlite_with_rowid=False,
    )
