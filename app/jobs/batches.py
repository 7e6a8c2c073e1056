"""Batches: `{"items": […]}` or JSON Lines, taken as a job's input and read back in chunks.

Either way the job gets JSON Lines, so an item's line is also its place in `items`.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Any, Generic, NamedTuple, TypeVar

import orjson
from flask import request
from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session

from app.core.errors import Conflict, FeedlineError, InvalidRequest, TooLarge
from app.core.settings import MIB, Limits
from app.db.batching import split_by_size
from app.formats.content import MalformedFile
from app.formats.json import (
    MalformedJson,
    json_lines,
    line_document,
    load_line,
    require_few_fields,
    sniff,
)
from app.formats.text import TextFile
from app.http.bodies import SentFile, read_or_stream, require_json_within_limits
from app.http.capacity import make_room
from app.http.routing import provider
from app.jobs.intake import Accepted, Intake, Planner
from app.jobs.kinds import JobPlan
from app.jobs.rejects import Reject
from app.jobs.run import ALL_REJECTED_LIMIT, AllRejected, JobRun, Step

JSON_LINES = "application/x-ndjson"
INLINE_BYTES = 1 << 19
ERASED_LINE = '{"erased":true}\n'  # in the place of an item, so that the others keep their lines

_LINE_TYPES = re.compile("ndjson|jsonl|json-lines")
_OPENS_A_LIST = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[|\{\s*"items"\s*:)')


class Erased(Conflict):
    """It was a person's whose data has been erased."""

    code = "erased"

    @classmethod
    def by_request(cls) -> "Erased":
        return cls("This was erased with a person's data. Nothing needs doing.")


class BatchParams(BaseModel):
    """The parameters of a batch job. `SentBatch.queue` adds the lines of a small batch."""

    lines: str | None = None
    cut_by: str | None = None  # the fault past which an erasure could not copy the file


def batch_types(items: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """For a route's `accepts`. `items` is the model of its body as one JSON object."""
    return {"application/json": items, JSON_LINES: None}


@dataclass(frozen=True)
class SentBatch:
    """A request's body, told apart by its content unless it is labelled as JSON Lines."""

    intake: Intake
    lines: bytes | Iterator[bytes]
    sent_bytes: int | None = None  # before any unpacking
    one_object: bytes | None = None  # the JSON, if it is one item and not labelled as JSON Lines

    def queue(self, plan: Planner) -> Accepted:
        """A small batch rides in its job's row. A large one is stored."""
        lines = self.lines
        if isinstance(lines, bytes) and len(lines) <= INLINE_BYTES and _is_utf8(lines):

            def inline(session: Session) -> JobPlan:
                planned = plan(session)
                params = planned.params | {"lines": lines.decode()}
                return replace(planned, params=params, input_bytes=self.sent_bytes)

            return self.intake.queue(inline)
        with self.intake.capacity.upload():
            pieces = [lines] if isinstance(lines, bytes) else lines
            file = self.intake.runtime.storage.save("batches", pieces)

        def stored(session: Session) -> JobPlan:
            planned = plan(session)
            queue = planned.kind.queue_if_large or planned.queue
            return replace(planned, queue=queue, input_key=file.key, input_bytes=self.sent_bytes)

        return self.intake.queue(stored, file)


@provider(errors=[MalformedJson, TooLarge])
def sent_batch(intake: Intake, limits: Limits) -> SentBatch:
    return batch_in(read_or_stream(SentFile(limits), limits.max_json_bytes), intake, limits)


def batch_in(body: bytes | Iterator[bytes], intake: Intake, limits: Limits) -> SentBatch:
    if not isinstance(body, bytes):
        return SentBatch(intake, _long_lines(body, limits))
    file = TextFile(io.BytesIO(body), limits, strict=False)
    text = _unpacked(file)
    if len(text) > limits.max_json_bytes:
        _refuse_long_list(text, limits)
        return SentBatch(intake, body, len(body))
    if not text.strip():
        raise InvalidRequest('The body is empty. Send {"items": […]}, or JSON Lines.')
    has_lines = b"\n" in text.strip()
    if _LINE_TYPES.search(request.mimetype) or (has_lines and sniff(file) == "jsonl"):
        return SentBatch(intake, text, len(body))
    require_json_within_limits(text, limits)
    if _OPENS_A_LIST.match(text):
        return SentBatch(intake, _as_lines(_items(text)), len(body))
    if _is_json(text):
        line = text.replace(b"\n", b" ") if has_lines else text
        return SentBatch(intake, line, len(body), one_object=line)
    raise _malformed(text)


def _unpacked(file: TextFile) -> bytes:
    """As UTF-8 with LF line ends, and cut off once it is past the limit of a JSON request."""
    text = bytearray()
    for block in file.blocks():
        text += block.encode(errors="surrogateescape")
        make_room(len(text))
        if len(text) > file.limits.max_json_bytes:
            return bytes(text)
    return bytes(text).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _long_lines(pieces: Iterator[bytes], limits: Limits) -> Iterator[bytes]:
    opening = next(pieces)
    _refuse_long_list(opening, limits)
    yield opening
    yield from pieces


def _refuse_long_list(opening: bytes, limits: Limits) -> None:
    if _OPENS_A_LIST.match(opening):
        raise TooLarge(
            f"The body is past the limit of {limits.max_json_bytes:,} bytes for one JSON document. "
            "Send the items as JSON Lines, which may be of any length."
        )


def _items(document: bytes) -> list[Any]:
    try:
        items = orjson.loads(document)
    except orjson.JSONDecodeError:
        raise _malformed(document) from None
    if isinstance(items, dict) and len(items) == 1:
        items = items["items"]
    if not isinstance(items, list) or not items:
        raise InvalidRequest('Send {"items": […]} with at least one item, and no other field.')
    return items


def _as_lines(items: list[Any]) -> bytes:
    lines = io.BytesIO()
    lines.writelines(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in items)
    return lines.getvalue()


def _malformed(document: bytes) -> MalformedJson:
    return MalformedJson(
        f"The body is neither JSON nor JSON Lines: {_json_fault(document)}. "
        'Send {"items": […]}, or one whole object on each line, as UTF-8.'
    )


def _json_fault(document: bytes) -> str | None:
    try:
        orjson.loads(document)
    except orjson.JSONDecodeError as error:
        return f"{error.msg}, at line {error.lineno:,}"
    return None


def _is_json(document: bytes) -> bool:
    return _json_fault(document) is None


def _is_utf8(lines: bytes) -> bool:
    try:
        lines.decode()
    except UnicodeError:
        return False
    return True


M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

CHUNK_CHARS = 2 * MIB
_LINES_BETWEEN_REPORTS = 10_000


class Item(NamedTuple, Generic[M]):
    line: int
    value: M
    text: str


@dataclass
class Chunk(Generic[M]):
    """The sound items of some lines, and the rejects of the others."""

    run: JobRun
    items: list[Item[M]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    rows: int = 0
    chars: int = 0
    last_line: int = 0
    fraction: float = 1.0
    is_last: bool = False

    def reject(self, item: Item[M], error: FeedlineError) -> None:
        self.rejects.append(Reject.of(item.line, error, item.text.strip(), item.text.strip()))

    def sift(self, outcomes: Iterable[T | FeedlineError]) -> list[T]:
        """Given an outcome for each item, reject those that are errors, and return the others."""
        passed = []
        for item, outcome in zip(self.items, outcomes, strict=True):
            if isinstance(outcome, FeedlineError):
                self.reject(item, outcome)
            else:
                passed.append(outcome)
        return passed

    def split(self, sizes: Sequence[int]) -> Iterator["Chunk[M]"]:
        """Chunks to take in place of this one, given the bytes that each item makes a step load."""
        *earlier, last = split_by_size(sizes)
        for part in earlier:
            items = self.items[part]
            end = items[-1].line
            rejects = [reject for reject in self.rejects if reject.line < end]
            rows = len(items) + len(rejects)
            self.rejects, self.rows = self.rejects[len(rejects) :], self.rows - rows
            yield Chunk(self.run, items, rejects, rows, last_line=end, fraction=0)
        self.items = self.items[last]
        yield self

    @contextmanager
    def step(self) -> Iterator[Step]:
        """The chunk's transaction. It counts `rows` and `rejected`; the handler counts the rest."""
        with self.run.step(self.last_line) as step:
            yield step
            step.reject(sorted(self.rejects))
            step.count(rows=self.rows, rejected=len(self.rejects))
            done = step.job.counts["rows"]
            step.progress("writing", done, done if self.is_last else None, self.fraction)
            if done == step.job.counts["rejected"] >= ALL_REJECTED_LIMIT:
                step.fail(AllRejected.after(done))
            elif self.is_last:
                step.finish()


def read_chunks(run: JobRun, model: type[M], max_rows: int) -> Iterator[Chunk[M]]:
    """The batch that `SentBatch.queue` gave this job. Take each chunk's `step` exactly once."""
    with _open_input(run) as file:
        text = TextFile(file, run.runtime.limits, strict=False)
        yield from in_chunks(run, _lines_of(run, text), text.content.fraction, model, max_rows)


def _lines_of(run: JobRun, text: TextFile) -> Iterator[tuple[int, str]]:
    """A copy that was cut short fails where the file itself would have."""
    yield from json_lines(text)
    if fault := run.job.params.get("cut_by"):
        raise MalformedFile(f"{fault} An erasure has removed the rest, so send the file again.")


def in_chunks(
    run: JobRun,
    lines: Iterable[tuple[int, str | Reject]],
    fraction: Callable[[], float],
    model: type[M],
    max_rows: int,
) -> Iterator[Chunk[M]]:
    """Numbered lines of JSON, from the job's checkpoint on."""
    limits, start = run.runtime.limits, run.checkpoint
    chunk: Chunk[M] = Chunk(run, last_line=start)
    for number, line in lines:
        if number % _LINES_BETWEEN_REPORTS == 0:
            run.report("writing", run.job.done, None, 0)
        if number <= start:
            continue
        if chunk.rows == max_rows or chunk.chars >= CHUNK_CHARS:
            chunk.fraction = min(fraction(), 0.99)
            yield chunk
            chunk = Chunk(run)
        _add(chunk, number, line, model, limits)
    chunk.is_last = True
    yield chunk


def _open_input(run: JobRun) -> IO[bytes]:
    if run.job.input_key:
        return run.open_input()
    return io.BytesIO((BatchParams.model_validate(run.job.params).lines or "").encode())


def _add(chunk: Chunk[M], number: int, line: str | Reject, model: type[M], limits: Limits) -> None:
    chunk.rows += 1
    chunk.last_line = number
    if not isinstance(line, str):
        chunk.rejects.append(line)
        return
    if line == ERASED_LINE:
        chunk.rejects.append(Reject.of(number, Erased.by_request(), ""))
        return
    chunk.chars += len(line)
    try:
        chunk.items.append(Item(number, _parse(number, line, model, limits), line))
    except FeedlineError as error:
        whole = "" if isinstance(error, TooLarge) else line.strip()
        chunk.rejects.append(Reject.of(number, error, line.strip(), whole))


def _parse(number: int, line: str, model: type[M], limits: Limits) -> M:
    document = line_document(number, line, limits)
    require_few_fields(document, limits, "The line")
    try:
        return model.model_validate_json(document, strict=True)
    except ValidationError as error:
        load_line(document)  # says what is wrong, if the line is not even JSON
        raise InvalidRequest.from_validation(error) from None
