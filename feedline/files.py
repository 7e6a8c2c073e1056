"""Files on their way to the server and from it, in a form that lets a transfer start again."""

import io
import math
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .encoding import as_json
from .errors import failure

PIECE_BYTES = 1 << 20

File = str | os.PathLike[str] | IO[bytes]
Rows = Iterable[Mapping[str, Any]]
OnProgress = Callable[[int, int], None]  # the bytes sent so far, and how many there are


@dataclass(frozen=True)
class FileBody:
    """A request's body: `size` bytes of a file, read from `start` for each try."""

    file: IO[bytes]
    start: int
    size: int
    name: str | None = None
    on_progress: OnProgress | None = None

    def __iter__(self) -> Iterator[bytes]:
        self.file.seek(self.start)
        sent = 0
        while sent < self.size:
            if self.on_progress:
                self.on_progress(sent, self.size)
            if not (piece := self.file.read(min(PIECE_BYTES, self.size - sent))):
                raise failure("file_changed", "The file shrank while it was sent. Send it again.")
            sent += len(piece)
            yield piece


@contextmanager
def open_body(source: File, on_progress: OnProgress | None = None) -> Iterator[FileBody]:
    """A path's content, or the rest of an open file. A pipe is copied, to be read twice."""
    if isinstance(source, io.TextIOBase):
        raise TypeError('Open the file in binary mode, with "rb", or give its path.')
    with ExitStack() as files:
        name = None
        if isinstance(source, str | os.PathLike):
            name = Path(source).name.encode(errors="backslashreplace").decode()[:255]
            path = Path(source)
            source = files.enter_context(_zipped_beir(path) if path.is_dir() else path.open("rb"))
        if not source.seekable():
            pipe, source = source, files.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, source, PIECE_BYTES)
            source.seek(0)
        start = source.tell()
        yield FileBody(source, start, source.seek(0, os.SEEK_END) - start, name, on_progress)


@contextmanager
def _zipped_beir(folder: Path) -> Iterator[IO[bytes]]:
    """Nothing else in the folder is sent."""
    import zipfile

    if not (folder / "corpus.jsonl").is_file():
        raise IsADirectoryError(
            f"{folder} has no corpus.jsonl, so it is no BEIR folder. Name the files in it."
        )
    members = [*folder.glob("corpus.jsonl"), *folder.glob("queries.jsonl")]
    with tempfile.TemporaryFile() as file:
        options: dict[str, Any] = {"compresslevel": 1, "strict_timestamps": False}
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, **options) as archive:
            for path in [*members, *sorted(folder.glob("qrels/*.tsv"))]:
                archive.write(path, path.relative_to(folder))
        file.seek(0)
        yield file


@contextmanager
def json_lines(rows: Rows) -> Iterator[IO[bytes]]:
    """A temporary file with a line for each row. NaN, which is pandas' empty cell, is null."""
    with tempfile.TemporaryFile() as file:
        for number, row in enumerate(rows, 1):
            try:
                cells = {name: None if _is_nan(cell) else cell for name, cell in row.items()}
                file.write(as_json(cells) + b"\n")
            except (AttributeError, TypeError, ValueError) as error:
                raise TypeError(
                    f"Row {number:,} is no mapping of JSON values ({error}). Nothing was sent."
                ) from None
        file.seek(0)
        yield file


def _is_nan(cell: object) -> bool:
    return isinstance(cell, float) and math.isnan(cell)


class Destination:
    """Where a download goes. Only a file that the client made can be emptied for another try."""

    def __init__(self, file: IO[bytes], *, is_own: bool) -> None:
        self._file, self._is_own, self._written = file, is_own, False

    @property
    def can_restart(self) -> bool:
        return self._is_own or not self._written

    def fill(self, pieces: Iterable[bytes]) -> None:
        if self._is_own:
            self._file.truncate(self._file.seek(0))
        for piece in pieces:
            self._written = True
            self._file.write(piece)
        self._file.flush()


@contextmanager
def open_destination(target: File | Destination) -> Iterator[Destination]:
    """A path gets its content only when that is whole, so a broken download is never trained on."""
    if isinstance(target, Destination):
        yield target
    elif not isinstance(target, str | os.PathLike):
        yield Destination(target, is_own=False)
    elif (path := Path(target)).exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield Destination(file, is_own=False)
    else:
        path = path.resolve()
        with _nameless_file(path.parent) as nameless:
            yield Destination(nameless, is_own=True)
            _put_in_place(nameless, path)


def _nameless_file(folder: Path) -> IO[bytes]:
    """The system removes it however this process ends. On Linux it can be given a name later."""
    with suppress(AttributeError, OSError):
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return tempfile.TemporaryFile(dir=folder)


def _put_in_place(file: IO[bytes], path: Path) -> None:
    part = path.with_name(f".feedline-{uuid.uuid4().hex}.part")  # a link replaces no file
    try:
        try:
            # Given a descriptor, which an absolute path leaves unused, Python follows the link.
            os.link(f"/proc/self/fd/{file.fileno()}", part, src_dir_fd=file.fileno())
        except (OSError, NotImplementedError):
            file.seek(0)
            with part.open("wb") as copy:
                shutil.copyfileobj(file, copy, PIECE_BYTES)
        with suppress(FileNotFoundError):  # a private file stays private
            part.chmod(stat.S_IMODE(path.stat().st_mode))
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
