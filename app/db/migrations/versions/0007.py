"""Findings, the corpus, and what a version says of its split."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "audit_coverage",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("last_pair_id", sa.BigInteger(), nullable=False),
        sa.Column("edited_digests", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", name=op.f("pk_audit_coverage")),
    )
    op.create_table(
        "findings",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("pair_id", sa.BigInteger(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("tag_id", sa.BigInteger(), nullable=True),
        sa.Column("related_id", sa.BigInteger(), nullable=True),
        sa.Column("kept", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "pair_id", "tag", name=op.f("pk_findings")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_findings_dataset_id_related_id"),
        "findings",
        ["dataset_id", "related_id"],
        unique=False,
    )
    op.create_table(
        "passage_suppliers",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("supplier", sa.BigInteger(), nullable=False),
        sa.Column("passage_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(
            "dataset_id", "supplier", "passage_id", name=op.f("pk_passage_suppliers")
        ),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_passage_suppliers_passage_id"), "passage_suppliers", ["passage_id"], unique=False
    )
    op.create_table(
        "passages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("packed_metadata", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_passages")),
        sa.UniqueConstraint("key", name=op.f("uq_passages_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_passages_dataset_id_id"), "passages", ["dataset_id", "id"], unique=False
    )
    op.add_column(
        "versions", sa.Column("split_by", sa.Text(), server_default="anchor", nullable=False)
    )
    op.add_column(
        "versions", sa.Column("corpus_count", sa.BigInteger(), server_default="0", nullable=False)
    )
    op.add_column(
        "versions", sa.Column("corpus_size", sa.BigInteger(), server_default="0", nullable=False)
    )
    op.add_column("versions", sa.Column("file_sha256", sa.Text(), nullable=True))
    op.add_column("versions", sa.Column("eval_seen_in_train", sa.BigInteger(), nullable=True))
    op.add_column("versions", sa.Column("unaudited", sa.BigInteger(), nullable=True))
    op.execute("UPDATE versions SET eval_seen_in_train = 0 WHERE eval_fraction = 0")
    # Sketches have another layout now, so an unfinished audit reads its pairs again.
    op.execute("DELETE FROM audit_parts")
    # Each tag that an audit gave becomes a finding, so that removing it keeps the pair.
    op.execute("""
        INSERT INTO findings (dataset_id, pair_id, tag, tag_id)
        SELECT dataset_id, pair_id, folded_name, tag_id
        FROM tagged_pairs JOIN tags ON tags.id = tag_id
        WHERE folded_name IN
            ('audit:near_duplicate', 'audit:false_negative', 'audit:anchor_equals_positive')
    """)
