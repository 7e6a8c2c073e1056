"""Telling a file's format from its content, and opening it with that format's reader."""

from typing import IO

from app.core.settings import Limits
from app.formats.content import BLOCK, Content
from app.formats.json import sniff
from app.formats.text import TextFile
from app.imports.errors import UnsupportedFormat
from app.imports.options import Format, ReadOptions
from app.imports.readers import delimited, json_array, json_lines, parquet, xlsx
from app.imports.readers.records import Records

_TEXT_READERS = {"jsonl": json_lines.read, "json": json_array.read}
_BINARY_READERS = {"parquet": parquet.read, "xlsx": xlsx.read}

_BINARY: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
_UNPACK = "Unpack it first; only gzip around CSV or JSON is read as it is."
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook. Save it as plain xlsx or CSV.",
    b"%PDF-": "a PDF. Import a table of pairs: CSV, JSON, Parquet or xlsx.",
    b"ARROW1\0": "an Arrow file. Save it as Parquet.",
    b"\xff\xff\xff\xff": "an Arrow stream. Save it as Parquet.",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the data itself with `git lfs pull`.",
    b"\x1f\x8b": f"compressed twice. {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"compressed with zstd. {_UNPACK}",
    b"\xfd7zXZ\0": f"compressed with xz. {_UNPACK}",
    b"BZh91AY": f"compressed with bzip2. {_UNPACK}",
    b"7z\xbc\xaf": f"a 7z archive. {_UNPACK}",
}


def open_records(file: IO[bytes], options: ReadOptions, limits: Limits) -> Records:
    content = Content(file, limits)
    head = content.open().read(BLOCK)
    format = options.format or _binary_format(head)
    if format in _BINARY_READERS:
        if content.compression:
            raise UnsupportedFormat(f"This is {format} inside gzip. {_UNPACK}")
        return _BINARY_READERS[format](file, options, limits)
    text = TextFile(file, limits, options.encoding)
    format = format or (not options.delimiter and options.header and sniff(text)) or "csv"
    return _TEXT_READERS.get(format, delimited.read)(text, options)


def _binary_format(head: bytes) -> Format | None:
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise UnsupportedFormat(f"This is a tar archive. {_UNPACK}")
    for signature, what in _UNSUPPORTED.items():
        if head.startswith(signature):
            raise UnsupportedFormat(f"This is {what}")
    return next((format for mark, format in _BINARY.items() if head.startswith(mark)), None)
