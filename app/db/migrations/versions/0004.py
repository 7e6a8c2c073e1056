"""A span's new fields and the indexes that find it, OTLP's problems, and end users' signals."""

from collections.abc import Iterator
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

from app.traces import conventions

revision = "0004"
down_revision = "0003"

_LABELS = ("session_id", "user_id", "error", "name", "model")
_ADDED = ("model", "user_id", "session_id", "status", "error")
_SPAN_KEY_BYTES = 20
_BATCH_BYTES = 8 << 20


def upgrade() -> None:
    for name in _ADDED:
        op.add_column("spans", sa.Column(name, sa.Text()))
    _read_attributes()
    _index("spans", "owner_id_status_id", ["owner_id", "status", "id"], "status = 'error'")
    _index("spans", "owner_id_created_at_id", ["owner_id", "created_at", "id"])
    for name in _LABELS:
        conditions = f"length({name}) <= 500", f"{name} IS NOT NULL"
        _index("spans", f"owner_id_{name}_id", ["owner_id", name, "id"], *conditions)
    _link_annotations()
    _add_signals()
    op.create_table(
        "export_problems",
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("spans", sa.BigInteger(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("last_seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "cause", name=op.f("pk_export_problems")),
    )


def _index(
    table: str,
    name: str,
    columns: list[str],
    where: str | None = None,
    on_sqlite: str | None = None,
) -> None:
    op.create_index(
        f"ix_{table}_{name}",
        table,
        columns,
        sqlite_where=sa.text(on_sqlite or where) if where else None,
        postgresql_where=sa.text(where) if where else None,
    )


def _link_annotations() -> None:
    op.add_column("annotations", sa.Column("span_row", sa.BigInteger()))
    op.execute(
        f"""
        UPDATE annotations
        SET span_row = (SELECT id FROM spans WHERE key = substr(slot, 1, {_SPAN_KEY_BYTES}))
        WHERE value IS NOT NULL AND awaited_span IS NULL
        """
    )
    linked, of_key = "span_row IS NOT NULL", ["owner_id", "key"]
    _index("annotations", "span", [*of_key, "span_row"], linked)
    short, long = (f"{linked} AND length(value) {sign} 500" for sign in ("<=", ">"))
    _index("annotations", "short_value", [*of_key, "value", "span_row"], short, linked)
    _index("annotations", "long_value", [*of_key, "span_row"], long, f"{linked} AND span_row < 0")


def _add_signals() -> None:
    events = "retrieval_events"
    suggested: sa.Column[bool] = sa.Column(
        "suggested", sa.Boolean(), server_default=sa.false(), nullable=False
    )
    op.add_column(events, suggested)
    _index(events, "suggested", ["dataset_id", "id"], "suggested")
    _index(events, "suggested_state", ["dataset_id", "state", "id"], "suggested")
    op.create_table(
        "signals",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.Column("identity_id", sa.Text()),
        sa.Column("clicked", sa.Boolean(), nullable=False),
        sa.Column("verdict", sa.Text()),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("line", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_signals")),
    )
    _index("signals", "dataset_id_event_id", ["dataset_id", "event_id"])


def _read_attributes() -> None:
    """With the reader that new spans get. It only fills what is empty."""
    fill = sa.text(
        """
        UPDATE spans
        SET model = :model, user_id = :user_id, session_id = :session_id,
            status = :status, error = :error,
            kind = CASE kind WHEN 'other' THEN :kind ELSE kind END,
            input = coalesce(:input, input), output = coalesce(:output, output)
        WHERE id = :id
        """
    )
    for rows in _batches():
        if changes := [change for row in rows if (change := _change(row))]:
            op.get_bind().execute(fill, changes)


def _batches() -> Iterator[Any]:
    sizes = "SELECT id, length(attributes) FROM spans WHERE id > :last ORDER BY id LIMIT 1000"
    rows = """
        SELECT id, attributes, input = 'null' AS no_input, output = 'null' AS no_output,
            resource != '{}' OR started_at IS NOT NULL AS is_otlp
        FROM spans WHERE id > :last AND id <= :end
    """
    last = 0
    while found := op.get_bind().execute(sa.text(sizes), {"last": last}).all():
        end, total = last, 0
        for span_id, size in found:
            end, total = span_id, total + size
            if total > _BATCH_BYTES:
                break
        yield op.get_bind().execute(sa.text(rows), {"last": last, "end": end}).all()
        last = end


def _change(row: Any) -> dict[str, Any] | None:
    attributes = conventions.parsed(row.attributes)
    if not attributes or not isinstance(attributes, dict):
        return None
    error = conventions.error_of(attributes) if "error.type" in attributes else None
    sent = conventions.input_of(attributes) if row.is_otlp and row.no_input else None
    got = conventions.output_of(attributes) if row.is_otlp and row.no_output else None
    return conventions.attribution_of(attributes)._asdict() | {
        "id": row.id,
        "status": error and "error",
        "error": error,
        "kind": conventions.kind_of(attributes) if row.is_otlp else "other",
        "input": None if sent is None else orjson.dumps(sent).decode(),
        "output": None if got is None else orjson.dumps(got).decode(),
    }
