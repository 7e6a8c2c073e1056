"""The bytes of a stored file, gunzipped if need be and within the limits for that."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import IO, Any

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import GIB, MIB, Limits

BLOCK = 1 << 16

# Prose shrinks 3 to 10 times in gzip, and one row repeated without end 200 to 1,000 times.
_SUSPECT_RATIO = 25
_BOMB_RATIO = 100
_BOMB_BYTES = GIB


class MalformedFile(InvalidRequest):
    """A gzip, Parquet or xlsx file is damaged or cut short."""

    code = "malformed_file"


def is_bomb(unpacked_bytes: int, packed_bytes: int) -> bool:
    return unpacked_bytes > max(_BOMB_BYTES, _BOMB_RATIO * packed_bytes)


class Content:
    """A file's bytes. Each `open` starts from the top, and ends the pass before it."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._file = file
        self._max_bytes = limits.max_gunzipped_bytes
        self.size = file.seek(0, io.SEEK_END)
        self._measured = False
        self._stream = _Stream(iter(()))
        file.seek(0)
        self.compression = "gzip" if file.read(2) == b"\x1f\x8b" else None

    def fraction(self) -> float:
        return self._file.tell() / (self.size or 1)

    def bytes_read(self) -> int:
        """In this pass, after gunzip."""
        return self._stream.given

    def open(self) -> io.BufferedReader:
        self._file.seek(0)
        blocks = self._gunzip() if self.compression else iter(lambda: self._file.read(BLOCK), b"")
        self._stream = _Stream(blocks)
        return io.BufferedReader(self._stream, BLOCK)

    def _gunzip(self) -> Iterator[bytes]:
        """At the first sign of a bomb, unpack it all unparsed, which is far quicker to refuse."""
        recent = start = 0
        for block in self._inflate():
            recent += len(block)
            if recent >= MIB and not self._measured:
                position = self._file.tell()
                if recent > _SUSPECT_RATIO * (position - start):
                    self._measure()
                recent, start = 0, position
            yield block

    def _measure(self) -> None:
        position = self._file.tell()
        self._file.seek(0)
        for _ in self._inflate():
            pass
        self._file.seek(position)
        self._measured = True

    def _inflate(self) -> Iterator[bytes]:
        unpacked = gzip.GzipFile(fileobj=self._file, mode="rb")
        size = 0
        try:
            while block := unpacked.read(BLOCK):
                size += len(block)
                self._require_within_limits(size)
                yield block
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise MalformedFile(
                "The gzip data is damaged or cut short. Compress or download the file again."
            ) from None

    def _require_within_limits(self, size: int) -> None:
        if size > self._max_bytes:
            raise TooLarge(
                f"The file unpacks to more than the limit of {self._max_bytes:,} "
                "bytes. Split it, or raise FEEDLINE_MAX_GUNZIPPED_BYTES."
            )
        if is_bomb(size, self._file.tell()):
            raise TooLarge(
                f"The file unpacks to over 1 GiB and over {_BOMB_RATIO} times its size, the limit "
                "for gzip. If that much repetition is intended, send it unpacked."
            )


class _Stream(io.RawIOBase):
    """Blocks of bytes as a file. Closing it leaves the stored file open."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = b""
        self.given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._blocks, b"")
        size = min(len(data), len(buffer))
        buffer[:size], self._rest = data[:size], data[size:]
        self.given += size
        return size
