"""An index lives in the file storage, which hosts share. Each searches a copy on its own disk.

tantivy never changes a file, so an update stores and fetches only the new ones.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson

from app.core.runtime import Runtime
from app.core.settings import MIB
from app.core.storage import Storage
from app.playground.models import FILE_PREFIX

Files = dict[str, str]  # the key of each in the storage, by its path in the index's folder


class LocalCopy:
    """Hold `lock` to change or open `folder`."""

    def __init__(self, runtime: Runtime, dataset_id: int) -> None:
        self._storage = runtime.storage
        self._root = runtime.settings.home / "cache" / "search" / str(dataset_id)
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
