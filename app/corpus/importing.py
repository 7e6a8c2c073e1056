"""The corpus's part of an import: adding passages, and withdrawing those that a source lost."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy.orm import Session

from app.corpus import service
from app.corpus.service import PASSAGES, NewPassage, supplier_of
from app.datasets import sources
from app.datasets.models import Source
from app.datasets.service import lock_open_dataset
from app.db.engine import Database
from app.db.scratch import scratch_database

_SCHEMA = """
    CREATE TABLE given (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE counted (digest BLOB PRIMARY KEY) WITHOUT ROWID
"""


class CorpusImport:
    """Show it every passage of the file before anything else."""

    def __init__(
        self, dataset_id: int, import_id: int, source: str | None, scratch: sqlite3.Connection
    ) -> None:
        self._dataset_id, self._import_id, self._name = dataset_id, import_id, source
        self._scratch = scratch

    def see(self, passages: Sequence[NewPassage]) -> None:
        if self._name:
            self._note("given", passages)

    def write(self, session: Session, passages: Sequence[NewPassage]) -> int:
        """Returns how many are new."""
        lock_open_dataset(session, self._dataset_id)
        if not self._name:
            return service.supply(session, self._dataset_id, self._import_id, passages).created
        source = self._begin_sync(session)
        created, gained = service.supply(session, self._dataset_id, supplier_of(source), passages)
        source.count += gained
        return created

    def count_new(self, session: Session, passages: Sequence[NewPassage]) -> int:
        """What `write` would return, had it been given the same passages so far."""
        stored = service.find_passages(session, self._dataset_id, [one[0] for one in passages])
        return self._note("counted", [one for one in passages if one[0] not in stored])

    def lost(self, db: Database) -> Iterator[list[int]]:
        """The ids of the source's passages that the file lacks, some at a time."""
        with db.read() as session:
            source = self._source(session)
        after = 0
        while source:
            with db.read() as session:
                held = service.supplied_by(session, self._dataset_id, supplier_of(source), after)
            if not held:
                return
            after = max(held)
            sought = f"SELECT digest FROM given WHERE digest IN ({','.join('?' * len(held))})"
            given = {digest for (digest,) in self._scratch.execute(sought, list(held.values()))}
            yield [passage_id for passage_id, digest in held.items() if digest not in given]

    def guard(self, db: Database, rejected: int) -> None:
        withdrawn = sum(map(len, self.lost(db)))
        with db.read() as session:
            sources.guard_removals(self._source(session), withdrawn, rejected)

    def finish_sync(self, session: Session, rejected: int) -> None:
        self._begin_sync(session).rejected = rejected

    def withdraw(self, session: Session, ids: Sequence[int], *, dry_run: bool) -> list[int]:
        """Returns those that are removed, since nothing else supplies them."""
        lock_open_dataset(session, self._dataset_id)
        source = sources.get_source(session, self._dataset_id, self._name or "", PASSAGES)
        source.count -= 0 if dry_run else len(ids)
        return service.withdraw(
            session, self._dataset_id, supplier_of(source), ids, dry_run=dry_run
        )

    def _source(self, session: Session) -> Source | None:
        return sources.find_source(session, self._dataset_id, self._name or "", PASSAGES)

    def _begin_sync(self, session: Session) -> Source:
        """An import that stopped before it found its corpus was not refused when retried."""
        sources.require_latest(self._source(session), self._import_id)
        name = self._name or ""
        return sources.begin_sync(session, self._dataset_id, name, self._import_id, PASSAGES)

    def _note(self, table: str, passages: Sequence[NewPassage]) -> int:
        """Returns how many were not in the table."""
        rows = [passage[:1] for passage in passages]
        return self._scratch.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", rows).rowcount


@contextmanager
def corpus_import(dataset_id: int, import_id: int, source: str | None) -> Iterator[CorpusImport]:
    with scratch_database(_SCHEMA) as scratch:
        yield CorpusImport(dataset_id, import_id, source, scratch)
