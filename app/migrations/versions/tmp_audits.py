"""tmp_audits"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_audits"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "audit_parts",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("last_pair_id", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("pair_count", sa.BigInteger(), nullable=False),
        sa.Column("sketches", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "last_pair_id", name=op.f("pk_audit_parts")),
    )
