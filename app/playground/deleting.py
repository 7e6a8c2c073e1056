"""Dropping a search index: its stored files, and the copies on hosts' disks."""

import shutil
from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.core.runtime import Runtime
from app.jobs import erasing as jobs
from app.playground.index_store import Files, LocalCopy
from app.playground.models import IndexFile, SearchIndex


def drop(session: Session, dataset_id: int) -> Sequence[str]:
    """Returns the keys of its files. A job that is building it has read what is to go."""
    job_id = session.scalar(select(SearchIndex.job_id).filter_by(dataset_id=dataset_id))
    if job := jobs.lock(session, job_id) if job_id else None:
        jobs.stop(session, job)
    session.execute(update(SearchIndex).filter_by(dataset_id=dataset_id).values(format=None))
    files = delete(IndexFile).filter_by(dataset_id=dataset_id)
    return session.connection().scalars(files.returning(IndexFile.file_key)).all()


def discard_unnamed(runtime: Runtime, dataset_id: int, files: Files) -> None:
    with runtime.db.read() as session:
        named = set(session.scalars(select(IndexFile.file_key).filter_by(dataset_id=dataset_id)))
    for key in set(files.values()) - named:
        runtime.storage.delete(key)


def remove_copy(runtime: Runtime, dataset_id: int) -> None:
    """This host's, with any draft."""
    copy = LocalCopy(runtime, dataset_id)
    if copy.folder.parent.exists():
        with copy.lock():
            shutil.rmtree(copy.folder.parent, ignore_errors=True)


def remove_stale_copies(runtime: Runtime) -> int:
    """Those of indexes that a job on another host has dropped."""
    removed = 0
    for folder in LocalCopy(runtime, 0).folder.parents[1].glob("[0-9]*/index"):
        dataset_id = int(folder.parent.name)
        # Only the JSON files keep their names from one index to the next.
        held = {f"{f.parent.name}/{f.name}" for f in folder.glob("*/*") if f.suffix != ".json"}
        with runtime.db.read() as session:
            stored = session.scalars(select(IndexFile.name).filter_by(dataset_id=dataset_id)).all()
        if held and held.isdisjoint(stored):
            remove_copy(runtime, dataset_id)
            removed += 1
    return removed
