"""tmp_console"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_console"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "console_tickets",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("key_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["key_id"], ["api_keys.id"], name=op.f("fk_console_tickets_key_id")
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_console_tickets")),
    )
