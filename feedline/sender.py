"""Background writes: a bounded buffer, and a thread that sends it in batches.

A write goes from the buffer into a batch, is accepted as part of a job, and is settled once that
job has ended and its rejects are reported. One thread sends one batch at a time, which keeps the
order. A batch keeps its idempotency key through every try.
"""

import json
import os
import threading
import time
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import NamedTuple, TypeVar

from .batches import queue_batch
from .connection import Connection, log
from .encoding import as_json
from .errors import FeedlineError, Json, failure
from .jobs import Job

T = TypeVar("T")

BATCH_BYTES = 500_000  # a larger one would not fit in its job's row, and be stored as a file
BUFFER_BYTES = 128 << 20  # room for 10,000 of the longest corrections, in any script
LINGER_SECONDS = 0.1
IDLE_SECONDS = 10


class Undelivered(FeedlineError):
    """What `on_error` gets. `item` is the write, or None if only the server still has it."""

    def __init__(self, body: Json, status: int | None = None, item: Json | None = None) -> None:
        super().__init__(body, status)
        self.item = item


OnError = Callable[[Undelivered], object]


class Stage(IntEnum):
    """The order of batches that leave together: what others refer to goes first."""

    SPANS = 0
    SEARCHES = 1
    ANNOTATIONS = 2
    SIGNALS = 3


class Route(NamedTuple):
    """Where one kind of write goes. It takes JSON Lines as a job, or else `{"items": […]}`."""

    name: str  # for the log; writes share a batch if their routes have one name
    stage: Stage
    path: Callable[[], str]  # called in the background, so it may make requests
    is_job: bool = True
    most_items: int = BATCH_BYTES


@dataclass
class _Batch:
    route: Route
    lines: list[bytes]
    after: int  # the number of writes that had been sent when these left the buffer
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))


class _Stopped(Exception):
    """The client closed while the thread waited for the server."""


class Sender:
    def __init__(self, connection: Connection, on_error: OnError | None, buffer_size: int) -> None:
        import multiprocessing.util  # now, so that exit hooks registered later run before its own

        self._exit = multiprocessing.util
        self._connection, self._on_error, self._buffer_size = connection, on_error, buffer_size
        self._is_closed = False
        self._start_afresh()
        connection.before_write = self._catch_up
        _SENDERS.add(self)

    def _start_afresh(self) -> None:
        """Also in a forked child, which has no thread, and leaves its parent's writes to it."""
        self._changed = threading.Condition()
        self._buffer: deque[tuple[Route, bytes]] = deque()
        self._sending: deque[_Batch] = deque()
        self._unfinished: deque[tuple[Job, _Batch]] = deque()
        self._buffer_bytes = self._unfinished_bytes = 0
        self._received = self._accepted = self._flushing = 0
        self._progress_at = time.monotonic()
        self._thread: threading.Thread | None = None
        self._has_given_up = False
        self._reporting = threading.local()

    def put(self, route: Route, item: Json, prepare: Callable[[Json], Json] | None = None) -> None:
        """Never blocks or raises. The item is encoded now, so the caller may go on changing it."""
        try:
            line = as_json(_with_text_ids(prepare(item) if prepare else item))
        except Exception as error:
            return self._report(route, failure("unserialisable", f"{error}."), item)
        with self._changed:
            if not (refusal := self._make_room(len(line))):
                self._buffer.append((route, line))
                self._buffer_bytes += len(line)
                self._received += 1
                if len(self._buffer) == 1:
                    self._changed.notify_all()
                return None
        return self._report(route, refusal, json.loads(line))

    def flush(self, timeout: float | None = None) -> bool:
        if threading.current_thread() is self._thread:  # from `on_error`: it would wait for itself
            return False
        return self._settle(self._received, timeout)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        if threading.current_thread() is self._thread:
            return
        try:
            self._settle_patiently(self._received)
        finally:
            self._give_up()

    def _make_room(self, size: int) -> FeedlineError | None:
        """See that a write can be held and will be sent, or else say why not."""
        if self._is_closed:
            return failure("client_closed", "The client was closed before this write.")
        if len(self._buffer) >= self._buffer_size or self._buffer_bytes + size > BUFFER_BYTES:
            return failure(
                "buffer_full",
                f"The buffer is full, at {self._buffer_size:,} writes or {BUFFER_BYTES >> 20} MiB. "
                "Check that the server is up, and call flush() now and then in a long loop.",
            )
        if self._thread is None:
            if self._exit.is_exiting():
                return failure("client_closed", "The process is exiting. Write before that.")
            # Unlike `atexit`, this also runs when a `multiprocessing` child ends.
            at_exit = self._exit.Finalize(None, self.close, exitpriority=0)
            thread = threading.Thread(None, self._run, "feedline", (at_exit.cancel,), daemon=True)
            try:
                thread.start()
            except RuntimeError as error:
                at_exit.cancel()
                return failure("no_thread", f"No thread can be started to send it ({error}).")
            self._thread = thread
        return None

    def _catch_up(self) -> None:
        """A write that waits for its answer must not overtake the background writes before it."""
        if threading.current_thread() is self._thread or self._has_given_up:
            return
        self._settle_patiently(received := self._received)
        if self._accepted < received:
            raise failure(
                "unreachable",
                f"Earlier writes have not reached {self._connection.address}, so this one was not "
                "sent. Check that the server is running.",
            )

    def _settle_patiently(self, count: int) -> None:
        started = time.monotonic()
        while True:
            left = max(started, self._progress_at) + self._connection.patience - time.monotonic()
            if self._settle(count, left) or left <= 0:
                return

    def _settle(self, count: int, timeout: float | None) -> bool:
        def is_settled() -> bool:
            return (self._unfinished[0][1].after if self._unfinished else self._accepted) >= count

        with self._changed:
            self._flushing += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: is_settled() or self._has_given_up, timeout)
            finally:
                self._flushing -= 1
            return is_settled()

    def _give_up(self) -> None:
        with self._changed:
            if self._has_given_up:
                return
            self._has_given_up = True
            self._changed.notify_all()
            unsent = [(batch.route, line) for batch in self._sending for line in batch.lines]
            unsent += self._buffer
            self._buffer.clear()
            jobs = [job.id for job, _ in self._unfinished]
        told = f"The client closed before {self._connection.address} acknowledged this write."
        for route, line in unsent:
            self._report(route, failure("undelivered", told), json.loads(line))
        if jobs:
            log.warning(
                "These jobs are stored but have not ended, so their rejects go unreported: %s. "
                "See them with: feedline jobs ID",
                ", ".join(map(str, jobs)),
            )

    def _run(self, cancel_exit_hook: Callable[[], None]) -> None:
        """The thread. It ends when idle, so that a client which nobody closes can be freed."""
        with suppress(_Stopped):
            while (count := self._take_batches()) is not None:
                while self._sending:
                    self._send(self._sending[0])
                with self._changed:
                    self._accepted += count
                    self._changed.notify_all()
                while self._unfinished and self._check(*self._unfinished[0]):
                    pass
        cancel_exit_hook()

    def _take_batches(self) -> int | None:
        """Wait for work, and give the number of writes taken. None if the thread is to end."""
        with self._changed:
            if self._unfinished and not self._buffer:
                self._changed.wait(min(0.01 + (time.monotonic() - self._progress_at) / 10, 1))
            elif not self._buffer:
                self._changed.wait_for(lambda: self._buffer or self._is_closed, IDLE_SECONDS)
            if self._buffer and self._buffer_bytes < BATCH_BYTES:
                self._changed.wait_for(lambda: self._flushing, LINGER_SECONDS)
            if self._has_given_up or not (self._buffer or self._unfinished):
                self._thread = None
                return None
            groups: dict[str, tuple[Route, list[bytes]]] = {}
            count = size = 0
            while self._buffer and (not count or size + len(self._buffer[0][1]) < BATCH_BYTES):
                route, line = self._buffer.popleft()
                groups.setdefault(route.name, (route, []))[1].append(line)
                count, size = count + 1, size + len(line) + 1
            self._buffer_bytes -= size - count
            for route, lines in sorted(groups.values(), key=lambda group: group[0].stage):
                for start in range(0, len(lines), route.most_items):
                    part = lines[start : start + route.most_items]
                    self._sending.append(_Batch(route, part, self._accepted))
            return count

    def _send(self, batch: _Batch) -> None:
        outcome = self._keep_trying(partial(self._post, batch))
        # One write may be at fault, or a proxy's limit on size. Halving saves the other writes.
        halve = isinstance(outcome, FeedlineError) and _may_be_one_write(outcome)
        middle = len(batch.lines) // 2 if halve else 0
        with self._changed:
            if self._has_given_up:
                raise _Stopped
            self._sending.popleft()
            self._progress_at = time.monotonic()
            if middle:
                for half in (batch.lines[middle:], batch.lines[:middle]):
                    self._sending.appendleft(_Batch(batch.route, half, batch.after))
            elif isinstance(outcome, Job):
                # With the workers away, these could fill the memory. The server has them now.
                if self._unfinished_bytes > BUFFER_BYTES:
                    batch.lines = []
                self._unfinished_bytes += batch.size
                self._unfinished.append((outcome, batch))
        if isinstance(outcome, FeedlineError) and not middle:
            self._report_lines(batch.route, outcome, batch.lines)

    def _post(self, batch: _Batch) -> Job | None:
        path = batch.route.path()
        if batch.route.is_job:
            return queue_batch(self._connection, path, b"\n".join(batch.lines), batch.key)
        items = b'{"items":[%b]}' % b",".join(batch.lines)
        headers = {"Content-Type": "application/json"}
        self._connection.send("POST", path, items, headers=headers, repeatable=True)
        return None

    def _check(self, job: Job, batch: _Batch) -> bool:
        """If the job has ended, report what it did not apply, and settle it."""

        def read_rejects() -> list[Json]:
            has_rejects = job.refresh().finished_at and job.counts.get("rejected")
            return [reject.json for reject in job.rejects()] if has_rejects else []

        rejects = self._keep_trying(read_rejects)
        if isinstance(rejects, FeedlineError):
            told = f"It was accepted as job {job.id}, whose outcome cannot be read. {rejects}"
            self._report_lines(batch.route, failure("outcome_unknown", told), batch.lines)
        elif not job.finished_at:
            return False
        else:
            for reject in rejects:
                line = batch.lines[reject["line"] - 1 : reject["line"]]
                self._report_lines(batch.route, FeedlineError(reject), line)
            if job.status != "succeeded":
                unapplied = batch.lines[job.counts.get("rows", 0) :]
                self._report_lines(batch.route, job.why_unfinished(), unapplied)
        with self._changed:
            self._unfinished.popleft()
            self._unfinished_bytes -= batch.size
            self._progress_at = time.monotonic()
            self._changed.notify_all()
        return True

    def _keep_trying(self, request: Callable[[], T]) -> T | FeedlineError:
        """The request's result, or the refusal that no later try would change."""
        while not self._has_given_up:
            try:
                return request()
            except FeedlineError as error:
                if not (error.is_transient or _is_from_idle_proxy(error)):
                    return error
                with self._changed:
                    self._changed.wait_for(lambda: self._has_given_up, max(error.retry_after, 1))
            except Exception as error:
                return failure("undelivered", f"The request could not be made ({error!r}).")
        raise _Stopped

    def _report_lines(self, route: Route, error: FeedlineError, lines: Iterable[bytes]) -> None:
        for item in [json.loads(line) for line in lines] or [None]:
            self._report(route, error, item)

    def _report(self, route: Route, error: FeedlineError, item: Json | None) -> None:
        with suppress(Exception):  # an item's own `repr`, or a log handler, may raise
            log.error("Not stored: %s (%s): %r %.300r", route.name, error.code, str(error), item)
        # A callback that writes again, into a buffer that is still full, must not call itself.
        if self._on_error and not getattr(self._reporting, "is_busy", False):
            self._reporting.is_busy = True
            try:
                self._on_error(Undelivered(error.body, error.status, item))
            except (Exception, SystemExit):  # either would end the thread
                log.exception("The on_error callback raised.")
            finally:
                self._reporting.is_busy = False


def _with_text_ids(item: Json) -> Json:
    """An app's users often have numbers for ids.

    A trace or span id is left to be refused: OpenTelemetry's are numbers too, but stored in hex.
    """
    numbered = [
        name for name in ("identity_id", "user_id", "session_id") if type(item.get(name)) is int
    ]
    return item | {name: str(item[name]) for name in numbered} if numbered else item


def _may_be_one_write(error: FeedlineError) -> bool:
    by_a_firewall = (error.code, error.status) == ("not_feedline", 403)
    return error.status in (400, 413, 500) or by_a_firewall


def _is_from_idle_proxy(error: FeedlineError) -> bool:
    """With nothing behind it, a proxy may answer 404, or any 5xx."""
    return error.code == "not_feedline" and (error.status == 404 or (error.status or 0) >= 500)


def _after_fork() -> None:
    for sender in _SENDERS:
        sender._start_afresh()


_SENDERS: weakref.WeakSet[Sender] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
