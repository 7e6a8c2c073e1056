"""Applies a chunk of rows to a dataset, for real or as a dry run."""

import marshal
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.merging import Merge, StoredPair, merge
from app.datasets.models import Dataset, Origin, Tag
from app.datasets.service import lock_open_dataset
from app.datasets.sources import begin_sync
from app.datasets.tags import ensure_tags, missing_tags
from app.datasets.writer import find_pairs, write_pairs
from app.db.engine import Database
from app.db.scratch import scratch_database
from app.imports.spool import RowChunk
from app.imports.syncing import SourceDiff
from app.jobs.rejects import Reject
from app.jobs.run import Step

TagNames = Mapping[str, str]  # by folded name

_NOT_STORED = -1  # stands for the id of the import, and of each pair that it would make


class ChunkResult(NamedTuple):
    rows: int
    rejects: list[Reject]
    created: int = 0
    tagged: int = 0

    def record(self, step: Step) -> None:
        rows, rejects, created, tagged = self
        step.reject(rejects)
        step.count(rows=rows, rejected=len(rejects), created=created, tagged=tagged)
        step.count(duplicates=rows - created - len(rejects))


def write_chunk(
    step: Step, dataset: Dataset, chunk: RowChunk, tags: TagNames, diff: SourceDiff | None
) -> ChunkResult:
    """All of the file's tags are made with the first chunk, so that a later one has room too."""
    session, import_id, size = step.session, step.job.id, chunk.rows
    by_name = ensure_tags(session, dataset.project_id, list(tags.values()))
    tag_ids = {folded: by_name[name] for folded, name in tags.items()}
    if diff is None:
        rows = chunk.new_pairs(tag_ids)
        written = write_pairs(session, dataset.id, rows, Origin.IMPORT, import_id)
    else:
        lock_open_dataset(session, dataset.id)
        source = begin_sync(session, dataset.id, diff.name, import_id)
        changes = diff.changes(session, chunk, tag_ids)
        chunk, rows = changes.chunk, changes.rows
        written = write_pairs(session, dataset.id, rows, Origin.IMPORT, import_id, for_source=True)
        changes.record(session, source.id, written)
    rejects = chunk.all_rejects(written.refused)
    return ChunkResult(size, rejects, len(written.created), written.tagged)


class DryRun:
    """Keeps the pairs that it would have made or changed in a scratch database, not in memory."""

    def __init__(
        self,
        db: Database,
        dataset: Dataset,
        tags: TagNames,
        diff: SourceDiff | None,
        scratch: sqlite3.Connection,
    ) -> None:
        self._db, self._dataset_id, self._diff, self._scratch = db, dataset.id, diff, scratch
        with db.read() as session:
            self._tag_ids = _tag_ids(session, dataset.project_id, tags)

    def apply(self, chunk: RowChunk) -> ChunkResult:
        size = chunk.rows
        with self._db.read() as session:
            if self._diff is None:
                rows = chunk.new_pairs(self._tag_ids)
            else:
                changes = self._diff.changes(session, chunk, self._tag_ids)
                chunk, rows = changes.chunk, changes.rows
            digests = [row[0][0] for row in rows]
            stored = find_pairs(session, self._dataset_id, digests) | self._recall(digests)
        merged = merge(rows, stored, Origin.IMPORT)
        self._note(merged, stored)
        tagged = merged.tagged(stored, _NOT_STORED)
        return ChunkResult(size, chunk.all_rejects(merged.refused), len(merged.created), tagged)

    def _recall(self, digests: list[bytes]) -> dict[bytes, StoredPair]:
        marks = ",".join("?" * len(digests))  # a chunk is well within SQLite's 32,766
        found = self._scratch.execute(f"SELECT * FROM pairs WHERE digest IN ({marks})", digests)
        return {digest: StoredPair._make(marshal.loads(pair)) for digest, pair in found}

    def _note(self, merged: Merge, stored: Mapping[bytes, StoredPair]) -> None:
        pairs = {
            digest: StoredPair(_NOT_STORED, tags, metadata, False, _NOT_STORED, None)
            for digest, (_, tags, metadata) in merged.created.items()
        }
        for digest, tags in merged.retagged.items():
            pairs[digest] = stored[digest]._replace(tag_ids=tags, tagged_by_import=_NOT_STORED)
        for digest, metadata in merged.redescribed.items():
            pairs[digest] = pairs.get(digest, stored[digest])._replace(metadata=metadata)
        rows = ((digest, marshal.dumps(tuple(pairs[digest]))) for digest in sorted(pairs))
        self._scratch.executemany("INSERT OR REPLACE INTO pairs VALUES (?, ?)", rows)


@contextmanager
def dry_run(
    db: Database, dataset: Dataset, tags: TagNames, diff: SourceDiff | None
) -> Iterator[DryRun]:
    schema = "CREATE TABLE pairs (digest BLOB PRIMARY KEY, pair BLOB) WITHOUT ROWID"
    with scratch_database(schema) as scratch:
        yield DryRun(db, dataset, tags, diff, scratch)


def _tag_ids(session: Session, project_id: int, tags: TagNames) -> dict[str, int]:
    """A tag that would be made stands in with an id below zero."""
    missing_tags(session, project_id, tags.values())
    known = session.execute(select(Tag.folded_name, Tag.id).filter_by(project_id=project_id))
    return {folded: -number for number, folded in enumerate(tags, 1)} | dict(known.all())
