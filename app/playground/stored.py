"""The stored index of a dataset: opening it, and replacing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.runtime import Runtime
from app.datasets.changelog import Watermark
from app.db.dialect import bulk_insert
from app.playground.copies import Files, LocalCopy
from app.playground.engine import PassageIndex
from app.playground.models import FORMAT, IndexFile, SearchIndex

log = structlog.get_logger()


@dataclass(frozen=True)
class Opened:
    moment: Watermark
    files: Files
    index: PassageIndex


@contextmanager
def open_index(runtime: Runtime, dataset_id: int) -> Iterator[Opened | None]:
    """This host's copy, up to date and locked; None if there is no index to use."""
    copy = LocalCopy(runtime, dataset_id)
    with copy.lock():
        yield _open(runtime, dataset_id, copy)


def replace(session: Session, dataset_id: int, files: Files, moment: Watermark) -> set[str]:
    """Gives the keys of the files that are no longer needed."""
    index = session.get_one(SearchIndex, dataset_id, with_for_update={"key_share": True})
    index.format, (index.last_pair_id, index.last_change) = FORMAT, moment
    old = delete(IndexFile).filter_by(dataset_id=dataset_id).returning(IndexFile.file_key)
    unused = set(session.connection().scalars(old)) - set(files.values())
    rows = [(dataset_id, name, key) for name, key in files.items()]
    bulk_insert(session, IndexFile, {"dataset_id": int, "name": str, "file_key": str}, rows)
    return unused


def _open(runtime: Runtime, dataset_id: int, copy: LocalCopy) -> Opened | None:
    with runtime.db.snapshot() as session:
        index, files = session.get(SearchIndex, dataset_id), _files(session, dataset_id)
    if index is None or not index.is_usable:
        return None
    try:
        copy.match(files)
        return Opened(index.moment, files, PassageIndex(copy.folder))
    except (FileNotFoundError, ValueError) as error:  # tantivy raises no other kind
        copy.forget()
        _give_up(runtime, dataset_id, files, error)
    return _open(runtime, dataset_id, copy)


def _give_up(runtime: Runtime, dataset_id: int, files: Files, error: Exception) -> None:
    """Have a lost or damaged index built again, unless a job has just replaced these files."""
    with runtime.db.write() as session:
        index = session.get_one(SearchIndex, dataset_id, with_for_update={"key_share": True})
        if _files(session, dataset_id) == files:
            log.warning("search index unreadable", dataset_id=dataset_id, cause=str(error))
            index.format = None


def _files(session: Session, dataset_id: int) -> Files:
    files = select(IndexFile.name, IndexFile.file_key).filter_by(dataset_id=dataset_id)
    return dict(session.execute(files).all())
