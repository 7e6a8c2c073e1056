"""Sending a batch: a file as one job, or a pipe as a stream of small jobs while it fills."""

import hashlib
import math
import os
import re
import select
import shutil
import signal
import stat
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Annotated, Protocol

import typer

from cli.connecting import CommandClient
from cli.following import (
    FAILED,
    INTERRUPTED,
    WITH_REJECTS,
    follow,
    in_words,
    report,
    say_reject,
    stage_of,
)
from cli.terminal import CommandFailed, explained, say, say_json, tell
from feedline import FeedlineError, Job
from feedline.batches import Batch

BATCH_BYTES = 1 << 18
BATCH_SECONDS = 0.2
JOBS_AHEAD = 1000

BatchFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="FILE", help='JSON Lines or {"items": […]}; - follows standard input.'),
]

# Gzip, UTF-16, a table or one JSON document: none can be cut at its line ends.
# A log line that starts with "[info]" opens no array.
_NOT_LINES = re.compile(
    rb'\x1f\x8b|\xff\xfe|\xfe\xff|(\xef\xbb\xbf)?\s*(\[\s*(\{|\]|$)|\{\s*("items"|\n))'
    rb"|PAR1|PK\x03\x04|[^{\[\n]*\btrace_id\b\"?[,;\t]"
)


class QueueBatch(Protocol):
    def __call__(self, batch: Batch, *, idempotency_key: str | None = None) -> Job: ...


def send_batch(
    client: CommandClient,
    queue: QueueBatch,
    file: IO[bytes],
    as_json: bool,
    *,
    once: bool = False,
    in_order: bool = False,
) -> int:
    """Follow the work to its end and report it. Gives the exit status.

    With `once`, a file whose content was sent before gives its first job. With `in_order`, no
    batch of a pipe is sent before the last has ended.
    """
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode) and status.st_size:
        job = queue(file, idempotency_key=_content_key(client, file) if once else None)
        if once and job.finished_at:
            tell(
                f"This file was sent before, as job {job.id}, so nothing changes now. "
                "With --again it is applied anew, over any newer values."
            )
        return report(follow(client, job), as_json=as_json)
    opening = os.read(file.fileno(), BATCH_BYTES)
    if not _NOT_LINES.match(opening):
        # What was read from a pipe cannot be read again, so the server is waited for.
        client.connection.patience, client.connection.waits_for_start = math.inf, True
        return Stream(queue, as_json, 0 if in_order else JOBS_AHEAD).follow(opening, file.fileno())
    with tempfile.TemporaryFile() as whole:
        whole.write(opening)
        shutil.copyfileobj(file, whole)
        whole.seek(0)
        return report(follow(client, queue(whole)), as_json=as_json)


def _content_key(client: CommandClient, file: IO[bytes]) -> str:
    """The API key is part of it, since what a write means depends on who sends it."""
    digest, start = hashlib.sha256(client.connection.api_key.encode()), file.tell()
    while piece := file.read(BATCH_BYTES):
        digest.update(piece)
    file.seek(start)
    return digest.hexdigest()


@dataclass
class Stream:
    queue: QueueBatch
    as_json: bool
    jobs_ahead: int  # how many may be unfinished when the next batch is sent
    _unfinished: deque[tuple[Job, int]] = field(default_factory=deque)  # with the lines before it
    _counts: Counter[str] = field(default_factory=Counter)
    _failed: bool = False

    def follow(self, opening: bytes, descriptor: int) -> int:
        """Until the end of input, or a signal to stop. Gives the exit status."""
        before = 0
        with _stop_signals() as stopping:
            for lines in _whole_lines(opening, descriptor, stopping):
                if lines.strip():
                    self._send(lines, before)
                before += lines.count(b"\n")
                self._settle(leaving=self.jobs_ahead)
            self._settle(leaving=0)
        if not self.as_json:
            say(f"Stream ended: {in_words(self._counts or {'rows': 0})}")
        return FAILED if self._failed else WITH_REJECTS if self._counts["rejected"] else 0

    def _send(self, lines: bytes, before: int) -> None:
        unsent = f"The input from line {before + 1:,} on"
        try:
            self._unfinished.append((self.queue(lines), before))
        except FeedlineError as error:
            raise CommandFailed(f"{explained(error.body)} {unsent} was not taken.") from None
        except KeyboardInterrupt:
            tell(f"Stopped. {unsent} may not have been taken.")
            raise typer.Exit(INTERRUPTED) from None

    def _settle(self, leaving: int) -> None:
        """Report the jobs that have ended, and wait until no more than `leaving` have not."""
        while self._unfinished:
            job, before = self._unfinished[0]
            if len(self._unfinished) > leaving:
                if job.refresh(wait=5).waiting_for == "worker":
                    tell(f"Job {job.id} is stored, and {stage_of(job)}.")
                job.wait(check=False)
            elif not job.refresh().finished_at:
                return
            self._unfinished.popleft()
            self._report(job, before)

    def _report(self, job: Job, before: int) -> None:
        self._counts.update(job.counts)
        if self.as_json:
            say_json(job.json)
        elif job.counts["rejected"]:
            for reject in job.rejects():
                say_reject(reject, before)
        if job.status != "succeeded":
            self._failed = True
            tell(
                f"Error in job {job.id}, from line {before + 1:,} on: "
                f"{explained(job.why_unfinished().body)} "
                f"Resume it with: feedline jobs {job.id} --retry"
            )


def _whole_lines(opening: bytes, descriptor: int, stopping: Callable[[], bool]) -> Iterator[bytes]:
    """A pipe cut by size or by age. A quiet one gives empty batches.

    `opening` is what was read from it already. The last line needs no line end.
    """
    held, whole = bytearray(opening), opening.rfind(b"\n") + 1
    due = time.monotonic() + BATCH_SECONDS
    while not stopping():
        if select.select([descriptor], [], [], max(due - time.monotonic(), 0))[0]:
            if not (piece := os.read(descriptor, BATCH_BYTES)):
                whole = len(held)
                break
            if b"\n" in piece:
                whole = len(held) + piece.rindex(b"\n") + 1
            held += piece
        if whole >= BATCH_BYTES or time.monotonic() >= due:
            yield bytes(held[:whole])
            del held[:whole]
            whole, due = 0, time.monotonic() + BATCH_SECONDS
    yield bytes(held[:whole])


@contextmanager
def _stop_signals() -> Iterator[Callable[[], bool]]:
    """The first lets what was read be sent. The second interrupts."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
