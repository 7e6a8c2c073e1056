"""Applies a chunk of rows to a dataset, for real or as a dry run."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import orjson
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.merging import merge
from app.datasets.models import Dataset, Origin, Tag, TagIds
from app.datasets.tags import ensure_tags, missing_tags
from app.datasets.writer import find_pairs, write_pairs
from app.db.engine import Database
from app.db.scratch import scratch_database
from app.imports.spool import RowChunk
from app.jobs.rejects import Reject
from app.jobs.run import Step

TagNames = Mapping[str, str]  # by folded name


class ChunkResult(NamedTuple):
    rejects: list[Reject]
    created: int = 0
    duplicates: int = 0
    tagged: int = 0

    @classmethod
    def of(cls, chunk: RowChunk, created: int, tagged: int, no_room: list[int]) -> "ChunkResult":
        duplicates = len(chunk.pairs) - created - len(no_room)
        return cls(chunk.all_rejects(no_room), created, duplicates, tagged)

    def record(self, step: Step) -> None:
        rejects, created, duplicates, tagged = self
        step.reject(rejects)
        step.count(rows=created + duplicates + len(rejects), rejected=len(rejects))
        step.count(created=created, duplicates=duplicates, tagged=tagged)


def write_chunk(step: Step, dataset: Dataset, chunk: RowChunk, tags: TagNames) -> ChunkResult:
    """All of the file's tags are made with the first chunk, so that a later one has room too."""
    ids = ensure_tags(step.session, dataset.project_id, list(tags.values()))
    rows = chunk.new_pairs({folded: ids[name] for folded, name in tags.items()})
    written = write_pairs(step.session, dataset.id, rows, Origin.IMPORT, step.job.id)
    return ChunkResult.of(chunk, len(written.created), written.tagged, written.no_room)


class DryRun:
    """Keeps the pairs that it would have made or tagged in a scratch database, not in memory."""

    def __init__(
        self, db: Database, dataset: Dataset, tags: TagNames, scratch: sqlite3.Connection
    ) -> None:
        self._db, self._dataset_id, self._scratch = db, dataset.id, scratch
        with db.read() as session:
            self._tag_ids = _tag_ids(session, dataset.project_id, tags)

    def apply(self, chunk: RowChunk) -> ChunkResult:
        rows = chunk.new_pairs(self._tag_ids)
        digests = [texts[0] for texts, _ in rows]
        with self._db.read() as session:
            stored = find_pairs(session, self._dataset_id, digests)
        changed = self._recall(digests)
        merged = merge(rows, {digest: pair.tag_ids for digest, pair in stored.items()} | changed)
        self._note({digest: tags for digest, (_, tags) in merged.created.items()} | merged.retagged)
        tagged = len(merged.retagged.keys() - changed.keys())
        return ChunkResult.of(chunk, len(merged.created), tagged, merged.no_room)

    def _recall(self, digests: list[bytes]) -> dict[bytes, TagIds]:
        marks = ",".join("?" * len(digests))  # a chunk is well within SQLite's 32,766
        found = self._scratch.execute(f"SELECT * FROM pairs WHERE digest IN ({marks})", digests)
        return {digest: tuple(orjson.loads(tags)) for digest, tags in found}

    def _note(self, pairs: dict[bytes, TagIds]) -> None:
        rows = ((digest, orjson.dumps(pairs[digest])) for digest in sorted(pairs))
        self._scratch.executemany("INSERT OR REPLACE INTO pairs VALUES (?, ?)", rows)


@contextmanager
def dry_run(db: Database, dataset: Dataset, tags: TagNames) -> Iterator[DryRun]:
    schema = "CREATE TABLE pairs (digest BLOB PRIMARY KEY, tag_ids BLOB) WITHOUT ROWID"
    with scratch_database(schema) as scratch:
        yield DryRun(db, dataset, tags, scratch)


def _tag_ids(session: Session, project_id: int, tags: TagNames) -> dict[str, int]:
    """A tag that would be made stands in with an id below zero."""
    missing_tags(session, project_id, tags.values())
    known = session.execute(select(Tag.folded_name, Tag.id).filter_by(project_id=project_id))
    return {folded: -number for number, folded in enumerate(tags, 1)} | dict(known.all())
