"""Opens a zip, unless its list of files alone would fill the memory."""

import zipfile
from typing import IO

from app.core.errors import TooLarge
from app.core.settings import MIB

_MAX_DIRECTORY_BYTES = 4 * MIB  # some 50,000 files


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    zipfile.ZipFile(_ShortReads(file)).close()
    return zipfile.ZipFile(file)


class _ShortReads:
    """zipfile has no limit of its own, but it takes in the whole directory with one read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise TooLarge("The zip holds too many files. Zip only those that are to be imported.")
        return self._file.read(size)
