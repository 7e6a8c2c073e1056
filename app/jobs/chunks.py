"""Reading a batch back in the worker: in bounded chunks, from the job's checkpoint on."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from app.core.errors import FeedlineError, InvalidRequest
from app.core.settings import MIB, Limits
from app.db.batching import split_by_size
from app.formats.errors import MalformedJson, RecordTooLarge
from app.formats.json_lines import line_document, load_line
from app.jobs.batches import open_text
from app.jobs.reject import Reject
from app.jobs.run import JobRun, Step

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

CHUNK_CHARS = 2 * MIB
_LINES_BETWEEN_REPORTS = 10_000
_BAD_BYTE = re.compile("[\udc80-\udcff]")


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
        self.rejects.append(Reject.of(item.line, error, item.text.strip()))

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
            if self.is_last:
                step.finish()


def read_chunks(run: JobRun, model: type[M], max_rows: int) -> Iterator[Chunk[M]]:
    """The batch that `SentBatch.queue` gave this job. Take each chunk's `step` exactly once."""
    limits, start = run.runtime.limits, run.checkpoint
    with _open_input(run) as file:
        size = file.seek(0, os.SEEK_END)
        chunk: Chunk[M] = Chunk(run, last_line=start)
        for number, line in enumerate(_lines(file, limits), 1):
            if number % _LINES_BETWEEN_REPORTS == 0:
                run.report("writing", run.job.done, None, 0)
            if number <= start or line.isspace():
                continue
            if chunk.rows == max_rows or chunk.chars >= CHUNK_CHARS:
                chunk.fraction = min(file.tell() / size, 0.99)
                yield chunk
                chunk = Chunk(run)
            _add(chunk, number, line, model, limits)
        chunk.is_last = True
        yield chunk


def _open_input(run: JobRun) -> IO[bytes]:
    if run.job.input_key:
        return run.open_input()
    return io.BytesIO(run.job.params["lines"].encode())


def _lines(file: IO[bytes], limits: Limits) -> Iterator[str]:
    """Of a line that is too long, only enough to tell that it is."""
    readline, most = open_text(file, limits).readline, limits.max_record_bytes + 1
    try:
        while line := readline(most):
            rest = line
            while len(rest) == most and not rest.endswith("\n"):
                rest = readline(most)
            yield line
    except UnicodeError:
        raise InvalidRequest("The file is damaged UTF-16. Save it as UTF-8.") from None


def _add(chunk: Chunk[M], number: int, line: str, model: type[M], limits: Limits) -> None:
    chunk.rows += 1
    chunk.chars += len(line)
    chunk.last_line = number
    try:
        chunk.items.append(Item(number, _parse(line, model, limits), line))
    except FeedlineError as error:
        chunk.rejects.append(Reject.of(number, error, line.strip()))


def _parse(line: str, model: type[M], limits: Limits) -> M:
    document = line_document(line.removesuffix("\n"), limits.max_json_depth)
    if len(document) > limits.max_record_bytes:
        raise RecordTooLarge.at("The line", limits.max_record_bytes)
    try:
        return model.model_validate_json(document, strict=True)
    except ValidationError as error:
        if _BAD_BYTE.search(line):
            raise MalformedJson("The line is not UTF-8 text. Save the file as UTF-8.") from None
        load_line(document)  # says what is wrong, if the line is not even JSON
        raise InvalidRequest.from_validation(error) from None
