"""Pairs have suppliers and metadata, and datasets have sources.

What was never recorded errs toward keeping a pair. No column of `pairs` is dropped or altered:
SQLite would rewrite the whole table, and hold it in memory until the commit.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

BLOCK_IDS = 4096
LINKS_AT_A_TIME = 200  # each comes with a text

jobs = sa.table(
    "jobs",
    *map(sa.column, ["id", "dataset_id", "kind", "status", "checkpoint"]),
    *(sa.column(name, sa.JSON) for name in ["params", "counts"]),
    *(
        sa.column(name, sa.DateTime(timezone=True))
        for name in ["created_at", "finished_at", "taken_back_at"]
    ),
)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("taken_back_at", sa.DateTime(timezone=True)))
    op.add_column("pairs", sa.Column("saved_at", sa.Double()))
    op.add_column("pairs", sa.Column("packed_metadata", sa.Text()))
    op.add_column("pairs", _flag("metadata_edited"))
    _create_sources()
    _move_links()
    imports = [job for job in _jobs("import") if not job.params["options"].get("dry_run")]
    withdrawn = _mark_taken_back(imports)
    _fill_bitmaps([job for job in imports if job.id not in withdrawn])
    _list_untracked([job for job in imports if job.id not in withdrawn], imports)
    _give_people()


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=False) for name in names]


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)


def _jobs(kind: str) -> Sequence[Any]:
    return op.get_bind().execute(sa.select(jobs).filter_by(kind=kind).order_by(jobs.c.id)).all()


def _create_sources() -> None:
    op.create_table(
        "sources",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        *_required(sa.BigInteger, "dataset_id", "count", "rejected", "last_import_id"),
        *_required(sa.Text, "holds", "name", "folded_name"),
        *_required(sa.Double, "synced_at"),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
        sa.UniqueConstraint(
            "dataset_id", "holds", "folded_name", name="uq_sources_dataset_id_holds_folded_name"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "source_rows",
        *_required(sa.BigInteger, "source_id", "pair_id"),
        *_required(sa.LargeBinary, "key"),
        *_required(sa.Text, "tag_ids"),
        *_required(sa.Boolean, "pair_deleted"),
        sa.PrimaryKeyConstraint("source_id", "pair_id", "key", name="pk_source_rows"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_source_rows_pair_id", "source_rows", ["pair_id"])


def _move_links() -> None:
    links = op.create_table(
        "promoted_pairs",
        *_required(sa.BigInteger, "dataset_id"),
        *_required(sa.Text, "event_id"),
        *_required(sa.BigInteger, "event_key", "pair_id"),
        *_required(sa.LargeBinary, "digest", "positive_digest"),
        *_required(sa.Double, "supplied_at"),
        _flag("pair_deleted"),
        _flag("event_deleted"),
        sa.PrimaryKeyConstraint(
            "dataset_id", "event_id", "pair_id", "event_key", name="pk_promoted_pairs"
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_promoted_pairs_pair_id", "promoted_pairs", ["pair_id"])
    following = sa.text("""
        SELECT link.dataset_id, link.event_id, link.pair_id, event.id AS event_key,
               event.created_at AS supplied_at, pair.key, pair.positive
        FROM event_pairs AS link
        JOIN retrieval_events AS event
          ON event.dataset_id = link.dataset_id AND event.event_id = link.event_id
        JOIN pairs AS pair ON pair.dataset_id = link.dataset_id AND pair.id = link.pair_id
        WHERE (link.dataset_id, link.event_id, link.pair_id) > (:dataset_id, :event_id, :pair_id)
        ORDER BY link.dataset_id, link.event_id, link.pair_id LIMIT :most
    """).bindparams(most=LINKS_AT_A_TIME)
    last: dict[str, Any] = {"dataset_id": 0, "event_id": "", "pair_id": 0}
    while rows := [dict(row) for row in op.get_bind().execute(following, last).mappings()]:
        for row in rows:
            row["digest"] = row.pop("key")[-16:]
            row["positive_digest"] = sha256(row.pop("positive").encode()).digest()[:16]
        op.get_bind().execute(links.insert(), rows)
        last = {name: rows[-1][name] for name in last}
    op.drop_table("event_pairs")


def _mark_taken_back(imports: Sequence[Any]) -> set[int]:
    """Returns those that were taken back whole, and not retried afterwards."""
    by_id, withdrawn = {job.id: job for job in imports}, set()
    for deletion in _jobs("bulk_change"):
        change = deletion.params["change"]
        given = {name: value for name, value in change["filter"].items() if value}
        job = by_id.get(given.pop("import_id", None))
        if given or change["action"] != "delete" or change["dry_run"]:
            continue
        if not (job and job.finished_at and job.dataset_id == deletion.dataset_id):
            continue
        if deletion.status == "succeeded" and job.finished_at <= deletion.finished_at:
            withdrawn.add(job.id)
            op.execute(
                jobs.update().filter_by(id=job.id).values(taken_back_at=deletion.finished_at)
            )
    return withdrawn


def _fill_bitmaps(imports: Sequence[Any]) -> None:
    bitmaps = op.create_table(
        "import_bitmaps",
        *_required(sa.BigInteger, "dataset_id", "block", "import_id"),
        *_required(sa.Double, "supplied_at"),
        *_required(sa.LargeBinary, "bits"),
        sa.PrimaryKeyConstraint("dataset_id", "block", "import_id", name="pk_import_bitmaps"),
    )
    op.create_index("ix_import_bitmaps_import_id_block", "import_bitmaps", ["import_id", "block"])
    created = sa.text("""
        SELECT id FROM pairs WHERE dataset_id = :dataset_id AND import_id = :import_id
          AND id BETWEEN :first_id AND :last_id
    """)
    bounds = "SELECT dataset_id, value, first_id, last_id FROM pair_counts WHERE facet = 'import'"
    times = {job.id: job.created_at for job in imports}
    for dataset_id, value, first_id, last_id in op.get_bind().execute(sa.text(bounds)).all():
        if (at := times.get(int(value))) is None:
            continue
        key = {"dataset_id": dataset_id, "import_id": int(value)}
        blocks = defaultdict[int, int](int)
        for pair_id in op.get_bind().scalars(
            created, key | {"first_id": first_id, "last_id": last_id}
        ):
            blocks[pair_id // BLOCK_IDS] |= 1 << (pair_id % BLOCK_IDS)
        known = key | {"supplied_at": at.replace(tzinfo=at.tzinfo or UTC).timestamp()}
        for block, bits in blocks.items():
            packed = bits.to_bytes(BLOCK_IDS // 8, "little").rstrip(b"\0")
            op.get_bind().execute(bitmaps.insert(), known | {"block": block, "bits": packed})


def _list_untracked(standing: Sequence[Any], imports: Sequence[Any]) -> None:
    untracked = op.create_table(
        "untracked_imports",
        sa.Column("import_id", sa.BigInteger(), autoincrement=False, nullable=False),
        *_required(sa.BigInteger, "dataset_id"),
        sa.PrimaryKeyConstraint("import_id", name="pk_untracked_imports"),
    )
    sharing = defaultdict(list)
    for job in imports:
        if job.counts["duplicates"]:
            sharing[job.dataset_id].append(job)
    for job in standing:
        # A retry can make an import with a lower id the later one.
        if job.counts["created"] and any(
            other.id > job.id or _ended_after(other, job)
            for other in sharing[job.dataset_id]
            if other.id != job.id
        ):
            op.execute(untracked.insert().values(import_id=job.id, dataset_id=job.dataset_id))


def _ended_after(other: Any, job: Any) -> bool:
    return other.finished_at is None or other.finished_at > (job.finished_at or job.created_at)


def _give_people() -> None:
    op.execute("""
        UPDATE pairs SET saved = true
        WHERE NOT saved AND (
            edited OR origin IN ('manual', 'playground')
            OR (
                (import_id IS NULL OR import_id NOT IN (SELECT import_id FROM import_bitmaps))
                AND NOT EXISTS (
                    SELECT 1 FROM promoted_pairs AS link
                    WHERE link.pair_id = pairs.id
                )
            )
        )
    """)
