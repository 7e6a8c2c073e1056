"""Where an index is kept: in the file storage, which hosts share, with a copy on each host's disk.

tantivy never changes a file, so an update stores and fetches only the new ones.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
import structlog
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.runtime import Runtime
from app.core.settings import MIB
from app.core.storage import Storage
from app.datasets.changelog import Watermark
from app.db.dialect import bulk_insert
from app.playground.engine import PassageIndex
from app.playground.models import FILE_PREFIX, FORMAT, IndexFile, SearchIndex

Files = dict[str, str]  # the key of each in the storage, by its path in the index's folder


class LocalCopy:
    """Hold `lock` to change or open `folder`."""

    def __init__(self, runtime: Runtime, dataset_id: int) -> None:
        self._storage = runtime.storage
        self._root = runtime.cache / "search" / str(dataset_id)
        self._listing = self._root / "files.json"
        self.folder = self._root / "index"

    @contextmanager
    def lock(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self._root / "lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def match(self, files: Files, built_in: Path | None = None) -> None:
        """Fetch what is missing, unless it was built here. Raises `FileNotFoundError`."""
        present = self._present()
        if present == files:
            return
        self.forget()  # so that a copy which is cut short counts for nothing
        for name in _names(self.folder):
            if name not in files or present.get(name) != files[name]:
                (self.folder / name).unlink()
        for name in files.keys() - _names(self.folder):
            if built_in:
                _link(built_in / name, self.folder / name)
            else:
                self._fetch(files[name], self.folder / name)
        self._listing.write_bytes(orjson.dumps(files))

    def forget(self) -> None:
        self._listing.unlink(missing_ok=True)

    @contextmanager
    def draft(self, name: str) -> Iterator["Draft"]:
        """A dataset has one index job at a time, so any other draft is what a crash left."""
        drafts = self._root / "drafts"
        shutil.rmtree(drafts, ignore_errors=True)
        (drafts / name).mkdir(parents=True)
        try:
            yield Draft(self, self._storage, drafts / name)
        finally:
            shutil.rmtree(drafts / name, ignore_errors=True)

    def _present(self) -> Files:
        with suppress(FileNotFoundError, orjson.JSONDecodeError):
            listed: Files = orjson.loads(self._listing.read_bytes())
            return {name: listed[name] for name in _names(self.folder) & listed.keys()}
        return {}

    def _fetch(self, key: str, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with self._storage.open(key) as stored, path.open("wb") as file:
            shutil.copyfileobj(stored, file, 16 * MIB)
            file.flush()
            os.fsync(file.fileno())


class Draft:
    """The folder in which a job changes an index, unseen by searches."""

    def __init__(self, copy: LocalCopy, storage: Storage, folder: Path) -> None:
        self._copy, self._storage, self.folder = copy, storage, folder
        self._base: Files = {}

    def start_from(self, files: Files) -> None:
        """The copy is locked, and matches these."""
        self._base = files
        for name in files:
            _link(self._copy.folder / name, self.folder / name)

    def store(self) -> Files:
        # Only the JSON files, which list the others, keep their name when their content changes.
        kept = {name: key for name, key in self._base.items() if not name.endswith(".json")}
        return {name: kept.get(name) or self._store(name) for name in _names(self.folder)}

    def _store(self, name: str) -> str:
        with (self.folder / name).open("rb") as file:
            return self._storage.save(FILE_PREFIX, iter(lambda: file.read(MIB), b"")).key


def _names(folder: Path) -> set[str]:
    return {f"{p.parent.name}/{p.name}" for p in folder.glob("*/*") if p.suffix != ".lock"}


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    target.hardlink_to(source)


log = structlog.get_logger()


@dataclass(frozen=True)
class OpenIndex:
    watermark: Watermark
    files: Files
    index: PassageIndex


@contextmanager
def open_index(runtime: Runtime, dataset_id: int) -> Iterator[OpenIndex | None]:
    """This host's copy, up to date and locked; None if there is no index to use."""
    copy = LocalCopy(runtime, dataset_id)
    with copy.lock():
        yield _open(runtime, dataset_id, copy)


def replace(session: Session, dataset_id: int, files: Files, watermark: Watermark) -> set[str]:
    """Returns the keys of the files that are no longer needed."""
    index = session.get_one(SearchIndex, dataset_id, with_for_update={"key_share": True})
    index.format, (index.last_pair_id, index.last_change) = FORMAT, watermark
    old = delete(IndexFile).filter_by(dataset_id=dataset_id).returning(IndexFile.file_key)
    unused = set(session.connection().scalars(old)) - set(files.values())
    rows = [(dataset_id, name, key) for name, key in files.items()]
    bulk_insert(session, IndexFile, {"dataset_id": int, "name": str, "file_key": str}, rows)
    return unused


def _open(runtime: Runtime, dataset_id: int, copy: LocalCopy) -> OpenIndex | None:
    with runtime.db.snapshot() as session:
        index, files = session.get(SearchIndex, dataset_id), _files(session, dataset_id)
    if index is None or not index.is_usable:
        return None
    try:
        copy.match(files)
        return OpenIndex(index.watermark, files, PassageIndex(copy.folder))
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
