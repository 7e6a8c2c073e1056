"""Following a pipe: each small batch of its lines becomes a job."""

import math
import signal
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import typer

from cli.client import Client, Json
from cli.following import FAILED, INTERRUPTED, WITH_REJECTS, in_words, say_reject, stage_of
from cli.pipes import Lines, gather
from cli.terminal import CommandFailed, say, say_json, tell

JOBS_AHEAD = 1000


@dataclass
class Stream:
    """It outwaits a server that is away, since what was read from a pipe cannot be read again."""

    client: Client
    path: str
    as_json: bool
    in_order: bool  # no job is sent before the last has ended
    _unfinished: deque[tuple[int, int]] = field(default_factory=deque)  # job id, lines before
    _counts: Counter[str] = field(default_factory=Counter)
    _failed: bool = False

    def follow(self, opening: bytes, descriptor: int) -> int:
        """Until the end of input, or a signal to stop. Gives the exit status."""
        with _stop_signals() as stopping:
            for lines in gather(opening, descriptor, stopping):
                if lines.content.strip():
                    self._send(lines)
                self._settle(leaving=0 if self.in_order else JOBS_AHEAD)
            self._settle(leaving=0)
        if not self.as_json:
            say(f"Stream ended: {in_words(self._counts or {'rows': 0})}")
        return FAILED if self._failed else WITH_REJECTS if self._counts["rejected"] else 0

    def _send(self, lines: Lines) -> None:
        headers = {"Content-Type": "application/x-ndjson", "Idempotency-Key": uuid.uuid4().hex}
        unsent = f"The input from line {lines.before + 1:,} on"
        try:
            job = self.client.send(
                "POST", self.path, content=lambda: lines.content, headers=headers, patience=math.inf
            )
        except CommandFailed as failure:
            raise CommandFailed(f"{failure} {unsent} was not taken.") from None
        except KeyboardInterrupt:
            tell(f"Stopped. {unsent} may not have been taken.")
            raise typer.Exit(INTERRUPTED) from None
        self._unfinished.append((job["id"], lines.before))

    def _settle(self, leaving: int) -> None:
        """Report the jobs that have ended, and wait until no more than `leaving` have not."""
        while self._unfinished:
            job_id, before = self._unfinished[0]
            must_wait = len(self._unfinished) > leaving
            job = self._wait_for(job_id) if must_wait else self._look_at(job_id, wait=0)
            if job["finished_at"] is None:
                return
            self._unfinished.popleft()
            self._report(job, before)

    def _wait_for(self, job_id: int) -> Json:
        told = False
        while (job := self._look_at(job_id, wait=5))["finished_at"] is None:
            if not told and job["waiting_for"] == "worker":
                tell(f"Job {job_id} is stored, and {stage_of(job)}.")
                told = True
            time.sleep(0.1)  # a server with many waiting clients answers at once
        return job

    def _look_at(self, job_id: int, wait: int) -> Json:
        path, headers = f"/api/v1/jobs/{job_id}", {"Prefer": f"wait={wait}"}
        return self.client.send("GET", path, headers=headers, patience=math.inf)

    def _report(self, job: Json, before: int) -> None:
        self._counts.update(job["counts"])
        if self.as_json:
            say_json(job)
        elif job["counts"]["rejected"]:
            for reject in self._rejects(job["id"]):
                say_reject(reject | {"line": before + reject["line"]})
        if job["status"] != "succeeded":
            self._failed = True
            cause = job["error"]["message"] if job["error"] else "It was cancelled."
            tell(
                f"Error in job {job['id']}, from line {before + 1:,} on: {cause} "
                f"Resume it with: feedline jobs {job['id']} --retry"
            )

    def _rejects(self, job_id: int) -> Iterator[Json]:
        path, asked = f"/api/v1/jobs/{job_id}/rejects", {"limit": 100}
        while True:
            page = self.client.send("GET", path, params=asked, patience=math.inf)
            yield from page["data"]
            if page["next_cursor"] is None:
                return
            asked["cursor"] = page["next_cursor"]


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
