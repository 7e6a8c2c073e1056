"""tmp_install"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_install"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "install",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_install")),
    )
