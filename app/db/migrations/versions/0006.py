"""A reject keeps its whole record, and the options that would have kept it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("record", "advice"):
        op.add_column("rejects", sa.Column(name, sa.Text(), server_default="", nullable=False))
