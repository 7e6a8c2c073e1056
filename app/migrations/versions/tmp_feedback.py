"""tmp_feedback"""

import sqlalchemy as sa
from alembic import op

revision = "tmp_feedback"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "annotation_clearings",
        sa.Column("subject", sa.LargeBinary(), nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("subject", name=op.f("pk_annotation_clearings")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "annotation_tallies",
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("day", sa.BigInteger(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("pending", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(
            "owner_id", "value", "key", "day", name=op.f("pk_annotation_tallies")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "annotations",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("slot", sa.LargeBinary(), nullable=False),
        sa.Column("awaited_span", sa.LargeBinary(), nullable=True),
        sa.Column("reviewer", sa.LargeBinary(), nullable=True),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("parent_id", sa.Text(), nullable=True),
        sa.Column("evaluator", sa.Text(), nullable=True),
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("span_id", sa.Text(), nullable=False),
        sa.Column("identity_id", sa.Text(), nullable=True),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("explanation", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotations")),
        sa.UniqueConstraint("slot", name=op.f("uq_annotations_slot")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_annotations_all",
        "annotations",
        ["owner_id", "occurred_at", "id"],
        unique=False,
        sqlite_where=sa.text("value IS NOT NULL"),
        postgresql_where=sa.text("value IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_annotations_awaited_span"),
        "annotations",
        ["awaited_span"],
        unique=False,
        sqlite_where=sa.text("awaited_span IS NOT NULL"),
        postgresql_where=sa.text("awaited_span IS NOT NULL"),
    )
    op.create_index(
        "ix_annotations_key",
        "annotations",
        ["owner_id", "key", "occurred_at", "id"],
        unique=False,
        sqlite_where=sa.text("value IS NOT NULL"),
        postgresql_where=sa.text("value IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_annotations_owner_id_evaluator_parent_id"),
        "annotations",
        ["owner_id", "evaluator", "parent_id"],
        unique=False,
        sqlite_where=sa.text("evaluator IS NOT NULL"),
        postgresql_where=sa.text("evaluator IS NOT NULL"),
    )
    op.create_index(
        "ix_annotations_pending",
        "annotations",
        ["owner_id", "occurred_at", "id"],
        unique=False,
        sqlite_where=sa.text("value IS NOT NULL AND awaited_span IS NOT NULL"),
        postgresql_where=sa.text("value IS NOT NULL AND awaited_span IS NOT NULL"),
    )
    op.create_index(
        "ix_annotations_reviewer",
        "annotations",
        ["owner_id", "reviewer", "occurred_at", "id"],
        unique=False,
        sqlite_where=sa.text("value IS NOT NULL AND reviewer IS NOT NULL"),
        postgresql_where=sa.text("value IS NOT NULL AND reviewer IS NOT NULL"),
    )
    op.create_table(
        "deleted_traces",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("last_job_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_deleted_traces")),
    )
    op.create_index(
        op.f("ix_deleted_traces_owner_id_last_job_id"),
        "deleted_traces",
        ["owner_id", "last_job_id"],
        unique=False,
    )
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("span_key", sa.LargeBinary(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("output_type", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("explanation", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_evaluations")),
    )
    op.create_index(
        op.f("ix_evaluations_owner_id_name"), "evaluations", ["owner_id", "name"], unique=False
    )
    op.create_index(op.f("ix_evaluations_span_key"), "evaluations", ["span_key"], unique=False)
    op.create_table(
        "spans",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=True),
        sa.Column("ended_at", sa.BigInteger(), nullable=True),
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("span_id", sa.Text(), nullable=False),
        sa.Column("parent_span_id", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("input", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=False),
        sa.Column("attributes", sa.Text(), nullable=False),
        sa.Column("resource", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spans")),
        sa.UniqueConstraint("key", name=op.f("uq_spans_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_spans_owner_id_id"), "spans", ["owner_id", "id"], unique=False)
    op.create_index(
        op.f("ix_spans_owner_id_kind_id"), "spans", ["owner_id", "kind", "id"], unique=False
    )
    op.create_table(
        "annotation_definitions",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("owner_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("min", sa.Double(), nullable=True),
        sa.Column("max", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["owners.id"], name=op.f("fk_annotation_definitions_owner_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotation_definitions")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_annotation_definitions_owner_id_key"),
        "annotation_definitions",
        ["owner_id", "key"],
        unique=True,
    )
