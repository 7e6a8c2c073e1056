"""Two layouts that join queries to a corpus by id: a BEIR zip, and LlamaIndex's JSON.

Each gives its passages, and then a record for each judgment. The texts wait in a scratch database
in between, so that memory stays flat.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import IO, Any

from app.core.errors import FeedlineError, InvalidRequest, TooLarge
from app.core.settings import Limits
from app.db.scratch import scratch_database
from app.formats.archive import open_zip
from app.formats.content import MalformedFile, is_bomb
from app.formats.json import json_lines, line_document, load_line
from app.formats.text import TextFile
from app.imports.errors import InvalidLabel, NotAnObject, NotRelevant, UnknownId, UnsupportedFormat
from app.imports.readers.json import object_members
from app.imports.readers.records import Record, Records, in_batches
from app.imports.values import as_text, display, number_in
from app.jobs.rejects import Reject

Items = Iterator[Record | Reject]

_COLUMNS = ["query", "positive", "query_id", "corpus_id", "score", "split"]
_COMPRESSIONS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_BEIR_MEMBER = re.compile(r"(.*/)?(corpus\.jsonl|queries\.jsonl|qrels/([^/.][^/]*)\.tsv)")
_LLAMAINDEX_START = re.compile(
    r'\s*\{\s*("mode"\s*:\s*"\w*"\s*,\s*)?"(queries|corpus|relevant_docs)"\s*:\s*\{'
)
_SCHEMA = """
    CREATE TABLE texts (kind TEXT, id BLOB, text BLOB, UNIQUE (kind, id));
    CREATE TABLE judgments (query_id BLOB, corpus_id BLOB)
"""
# An id that two texts share names neither.
_REMEMBER = """
    INSERT INTO texts VALUES (?, ?, ?)
    ON CONFLICT (kind, id) DO UPDATE SET text = NULL WHERE text != excluded.text
"""


class _Join:
    """The texts of queries and passages, by id."""

    def __init__(self, file_size: int, limits: Limits) -> None:
        self._file_size, self._limits = file_size, limits
        self._opened = ExitStack()  # closed with this object: a preview stops reading halfway
        self.scratch = self._opened.enter_context(scratch_database(_SCHEMA))
        self.bytes_given = 0

    def remember(self, kind: str, text_id: Any, text: Any) -> str:
        """Returns the text. Raises if it is none."""
        found = as_text(text, kind)
        self.scratch.execute(_REMEMBER, (kind, _packed(as_text(text_id, "id")), _packed(found)))
        return found

    def record(self, line: int, query_id: str, corpus_id: str, *more: Any) -> Record | Reject:
        texts = []
        for kind, text_id in (("query", query_id), ("passage", corpus_id)):
            sought = "SELECT text FROM texts WHERE kind = ? AND id = ?"
            (text,) = self.scratch.execute(sought, (kind, _packed(text_id))).fetchone() or [None]
            if text is None:
                error = UnknownId(
                    f"No {kind} has the id {text_id[:100]!r}, or two have. Give it to exactly one."
                )
                return Reject.of(line, error, f"{query_id} | {corpus_id}")
            self.bytes_given += len(text)
            texts.append(_unpacked(text))
        cause = "With the texts that they name, the judgments come to"
        _require_in_proportion(cause, self.bytes_given, self._file_size, self._limits)
        return line, [*texts, query_id, corpus_id, *more]


def read_beir(file: IO[bytes], limits: Limits) -> Records | None:
    """None unless it is a zip that holds `corpus.jsonl`."""
    if not zipfile.is_zipfile(file):
        return None
    with _damage_named():
        archive = open_zip(file)
    found = (_BEIR_MEMBER.fullmatch(name) for name in sorted(archive.namelist()))
    members = [one for one in found if one and not one[0].startswith("__MACOSX/")]
    roots = [one[1] or "" for one in members if one[2] == "corpus.jsonl"]
    if not roots:
        return None
    if len(roots) > 1:
        raise UnsupportedFormat(
            f"The zip holds {len(roots)} corpora. Import each folder by itself."
        )
    members = [one for one in members if (one[1] or "") == roots[0]]
    beir = _Beir(archive, members, file.seek(0, io.SEEK_END), limits)
    judgments = in_batches(beir.judgments(), lambda: beir.join.bytes_given)
    return Records("beir", list(_COLUMNS), judgments, beir.fraction, passages=beir.passages())


class _Beir:
    def __init__(
        self, archive: zipfile.ZipFile, members: list[re.Match[str]], file_size: int, limits: Limits
    ) -> None:
        self._archive, self._limits = archive, limits
        self._members = {one[2]: archive.getinfo(one[0]) for one in members}
        self._splits = {one[2]: one[3] for one in members if one[3]}
        self._size, self._read = sum(one.file_size for one in self._members.values()), 0
        _require_in_proportion("The zip unpacks to", self._size, file_size, limits)
        self.join = _Join(file_size, limits)

    def fraction(self) -> float:
        return self._read / (self._size or 1)

    def passages(self) -> Items:
        return self._texts("corpus.jsonl", "passage")

    def judgments(self) -> Items:
        if "queries.jsonl" not in self._members or not self._splits:
            raise UnsupportedFormat(
                "The zip has corpus.jsonl, but lacks queries.jsonl or qrels/*.tsv. Add them, or "
                "import it into the corpus alone."
            )
        yield from (one for one in self._texts("queries.jsonl", "query") if isinstance(one, Reject))
        for name, split in self._splits.items():
            with self._open(name) as text:
                for place, (number, line) in enumerate(self._lines(text)):
                    cells = [cell.strip().strip('"') for cell in line.split("\t")]
                    score = number_in(cells[-1]) if len(cells) == 3 else None
                    if score is not None and score > 0:
                        yield self.join.record(number, cells[0], cells[1], cells[2], split)
                    elif score is not None or place or len(cells) != 3:  # else it is the header
                        yield Reject.of(number, _no_match(score), f"{name}: {' | '.join(cells)}")

    def _texts(self, name: str, kind: str) -> Items:
        """Each record is a text and its metadata. A title stands in for a missing text."""
        with self._open(name) as lines:
            for number, line in self._lines(lines):
                try:
                    entry = load_line(line_document(number, line, self._limits))
                    if type(entry) is not dict or entry.get("_id", entry.get("id")) is None:
                        raise NotAnObject('A line must be an object, like {"_id": …, "text": …}.')
                    text, title = entry.get("text"), entry.get("title")
                    if not display(text).strip():
                        text, title = title, None
                    text = self.join.remember(kind, entry.get("_id", entry.get("id")), text)
                except InvalidRequest as error:
                    yield Reject.of(number, error, f"{name}: {line[:1000].rstrip()}")
                    continue
                metadata = entry["metadata"] if type(entry.get("metadata")) is dict else {}
                yield number, [text, ({"title": title} if title else {}) | metadata]

    def _lines(self, text: TextFile) -> Iterator[tuple[int, str]]:
        for number, line in json_lines(text):
            self._read += len(line)
            yield number, line

    @contextmanager
    def _open(self, name: str) -> Iterator[TextFile]:
        info = self._members[name]
        with _damage_named():
            # zipfile would raise an OSError, which is taken for a transient error.
            if info.header_offset < 0 or info.compress_type not in _COMPRESSIONS:
                raise zipfile.BadZipFile
            with self._archive.open(info) as member:
                text = TextFile(member, self._limits)
                if text.content.compression:  # the zip's sizes would say nothing of it
                    raise UnsupportedFormat(f"{name} is gzip inside the zip. Gunzip it first.")
                yield text


def _require_in_proportion(cause: str, size: int, file_size: int, limits: Limits) -> None:
    """The limits of gzip, since all of it goes to the disk before the first pair is written."""
    if size > limits.max_gunzipped_bytes:
        raise TooLarge(
            f"{cause} more than the limit of {limits.max_gunzipped_bytes:,} bytes. "
            "Split the file, or raise FEEDLINE_MAX_GUNZIPPED_BYTES."
        )
    if is_bomb(size, file_size):
        raise TooLarge(f"{cause} over 1 GiB and over 100 times the file's size. Split the file.")


def _no_match(score: float | None) -> FeedlineError:
    if score is None:
        return InvalidLabel("A judgment is a query's id, a passage's id and a score, between tabs.")
    return NotRelevant(f"The score is {score:g}, so this row is not a match.")


def read_llamaindex(text: TextFile) -> Records | None:
    """None if the file is no object of `queries`, `corpus` and `relevant_docs`."""
    blocks = text.blocks()
    if not _LLAMAINDEX_START.match(tail := next(blocks)):
        return None
    while '"relevant_docs"' not in tail:
        if not (block := next(blocks, "")):
            return None
        tail = tail[-20:] + block
    join = _Join(text.content.size, text.limits)
    judgments = in_batches(_relevant_docs(join), lambda: join.bytes_given)
    return Records(
        "llamaindex",
        _COLUMNS[:4],
        judgments,
        text.content.fraction,
        encoding=text.encoding,
        compression=text.content.compression,
        passages=_llamaindex_passages(text, join),
    )


def _llamaindex_passages(text: TextFile, join: _Join) -> Items:
    """The three parts come in any order, so the other two are set aside on the way."""
    numbers = count(1)
    for part, key, value in object_members(text):
        try:
            if part == "corpus":
                number = next(numbers)
                yield number, [join.remember("passage", key, value), {}]
            elif part == "queries":
                number = 0
                join.remember("query", key, value)
            elif part == "relevant_docs":
                number, ids = 0, value if type(value) is list else [value]
                rows = [(_packed(key), _packed(as_text(one, "id"))) for one in ids]
                join.scratch.executemany("INSERT INTO judgments VALUES (?, ?)", rows)
        except FeedlineError as error:
            yield Reject.of(number, error, f"{part}: {key}: {display(value)}")


def _relevant_docs(join: _Join) -> Items:
    for number, *ids in join.scratch.execute("SELECT rowid, * FROM judgments"):
        yield join.record(number, *map(_unpacked, ids))


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
        raise MalformedFile(
            "The zip is damaged, cut short or locked with a password. Make or download it again."
        ) from None


def _packed(text: str) -> bytes:
    """Half a surrogate pair must get as far as the check that rejects its row."""
    return text.encode(errors="surrogatepass")


def _unpacked(text: bytes) -> str:
    return text.decode(errors="surrogatepass")
