"""Files that outlive a request: uploads, job inputs and frozen versions. A folder, or S3."""

import hashlib
import io
import os
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import obstore
from obstore.store import LocalStore, ObjectStore, from_url
from sqlalchemy import select

from app.core.models import Install
from app.core.settings import MIB, Settings
from app.db.engine import Database
from app.db.tables import file_columns


@dataclass(frozen=True)
class StoredFile:
    key: str
    size: int
    sha256: str


class Storage:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._db = db
        url = settings.storage_url or str(settings.home / "files")
        self.store: ObjectStore
        if "://" in url and not url.startswith("file://"):
            self.folder = None
            self.store = from_url(url)
        else:
            self.folder = Path(url.removeprefix("file://")).expanduser().absolute()
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.store = LocalStore(self.folder)

    def save(self, prefix: str, pieces: Iterable[bytes]) -> StoredFile:
        """Store under a new key; on disk when this returns. If `pieces` raises, nothing is left."""
        key, digest, size = self._new_key(prefix), hashlib.sha256(), 0

        def measured() -> Iterator[bytes]:
            nonlocal size
            for piece in pieces:
                digest.update(piece)
                size += len(piece)
                yield piece

        obstore.put(self.store, key, measured(), max_concurrency=2)
        self._settle(key)
        return StoredFile(key, size, digest.hexdigest())

    def copy(self, prefix: str, file: StoredFile) -> StoredFile:
        """The same content under a new key. In a folder it is a hard link, so it takes no room."""
        key = self._new_key(prefix)
        obstore.copy(self.store, file.key, key)
        self._settle(key)
        return StoredFile(key, file.size, file.sha256)

    def open(self, key: str) -> BinaryIO:
        """A seekable file that fetches only what is read. Raises `FileNotFoundError`."""
        return io.BufferedReader(_Ranges(self.store, key), MIB)

    def exists(self, key: str) -> bool:
        with suppress(FileNotFoundError):
            return bool(obstore.head(self.store, key))
        return False

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            obstore.delete(self.store, key)

    def remove_all_but(self, kept: Container[str], prefix: str, before: datetime) -> int:
        """Remove this install's other files from before that time, half-written ones too."""
        ours = f"{prefix}/{self._install}-"
        listed = chain.from_iterable(obstore.list(self.store, prefix))
        stale = [
            file["path"]
            for file in listed
            if file["path"].startswith(ours) and file["last_modified"] < before
            if file["path"] not in kept
        ]
        for key in stale:
            self.delete(key)
        # obstore writes a local file as NAME#1, and neither lists nor deletes such a name.
        for path in self.folder.glob(f"{ours}*#*") if self.folder else ():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before.timestamp():
                    path.unlink()
                    stale.append(path.name)
        return len(stale)

    def missing_marker(self) -> str | None:
        """Its key, if this is not the install's storage. The first to ask leaves the marker."""
        key = f"install-{self._install}"
        with self._db.read() as session:
            is_marked = session.scalar(select(Install.has_marked_storage))
        if not is_marked:
            with self._db.write() as session:
                install = session.scalars(select(Install).with_for_update()).one()
                if not install.has_marked_storage:
                    obstore.put(self.store, key, b"")
                    self._settle(key)
                    install.has_marked_storage = True
        return None if self.exists(key) else key

    def _new_key(self, prefix: str) -> str:
        assert prefix in file_columns(), f"clean-up needs its key in a file_column({prefix!r})"
        return f"{prefix}/{self._install}-{uuid.uuid4().hex}"

    @cached_property
    def _install(self) -> str:
        """In every key, so that clean-up spares the files of another database in this storage."""
        with self._db.read() as session:
            return session.scalars(select(Install.name)).one()

    def _settle(self, key: str) -> None:
        """obstore puts a local file in place, but syncs nothing, and a link keeps its old age."""
        if self.folder:
            file = self.folder / key
            file.touch()
            for path in (file, file.parent, self.folder):
                _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class _Ranges(io.RawIOBase):
    """An object as a raw file, which is what the standard library's wrappers build on."""

    def __init__(self, store: ObjectStore, key: str) -> None:
        self._store, self._key, self._position = store, key, 0
        self._size = obstore.head(store, key)["size"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start of a file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._position)
        if length <= 0:
            return 0
        piece = obstore.get_range(self._store, self._key, start=self._position, length=length)
        buffer[:length] = memoryview(piece)
        self._position += length
        return length
