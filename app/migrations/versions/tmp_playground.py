"""tmp_playground"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_playground"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "changed_blocks",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "block", name=op.f("pk_changed_blocks")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_changed_blocks_dataset_id_change"),
        "changed_blocks",
        ["dataset_id", "change"],
        unique=False,
    )
    op.create_table(
        "search_index_files",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "name", name=op.f("pk_search_index_files")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "search_indexes",
        sa.Column(
            "dataset_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False
        ),
        sa.Column("job_id", sa.BigInteger(), nullable=True),
        sa.Column("format", sa.BigInteger(), nullable=True),
        sa.Column("last_pair_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_change", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_search_indexes_dataset_id")
        ),
        sa.PrimaryKeyConstraint("dataset_id", name=op.f("pk_search_indexes")),
    )
