"""The stage of an erasure that takes the person out of jobs: parameters, files and rejects.

A batch keeps everyone else's items on the same lines, so its checkpoint and its order still hold.
"""

import io
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import orjson
from sqlalchemy import select

from app.accounts.service import Caller, caller_of_key
from app.annotations import tables
from app.core.errors import FeedlineError
from app.core.settings import MIB
from app.db.batching import split_by_size
from app.deletion.jobs import ERASURE_JOB
from app.deletion.scope import BATCHES, EVENT_BATCHES, RULES, Scope, Sieve, fields_of
from app.formats.json import json_lines
from app.formats.text import TextFile
from app.imports.options import ReadOptions
from app.imports.reading import open_records
from app.jobs import erasing
from app.jobs.batches import INLINE_BYTES
from app.jobs.models import EXPIRED_INPUT, Job
from app.jobs.rejects import Reject, read_rejects
from app.jobs.run import JobRun, Step
from app.searches.events import origin_of

JOBS_PER_READ = 1000
REJECTS_PER_STEP = 2000


class _Overtaken(Exception):
    """Another erasure, or clean-up, changed the job's input after it was read."""


def claim_sent_events(run: JobRun, scope: Scope) -> None:
    """Events of theirs that are queued or were refused. Other items name those by id alone."""
    for job in _jobs(run, EVENT_BATCHES):
        events = scope.events.get(job.dataset_id or 0)
        with suppress(FeedlineError, FileNotFoundError):
            for _, line in _lines(run, job):
                if events and scope.has_event(origin_of(item := fields_of(line))):
                    with run.runtime.db.read() as session:
                        events.claim(session, item.get("event_id"))


def erase_from_jobs(run: JobRun, scope: Scope) -> int:
    """Returns how many jobs held something of theirs. A dry run only counts."""
    _remove_replaced_file(run)
    authors, touched = dict[int, Caller](), 0
    for job in _jobs(run, RULES):
        if job.key_id not in authors:
            with run.runtime.db.read() as session:
                authors[job.key_id] = caller_of_key(session, job.key_id)
        sieve = Sieve(scope, job.kind, authors[job.key_id], job.dataset_id)
        touched += _erase_from(run, job, sieve)
    return touched


def _erase_from(run: JobRun, job: Job, sieve: Sieve) -> bool:
    try:
        return _JobErasure(run, job, sieve).apply()
    except _Overtaken:
        with run.runtime.db.read() as session:
            fresh = session.get(Job, job.id)
        return fresh is not None and _erase_from(run, fresh, sieve)


@dataclass
class _JobErasure:
    run: JobRun
    job: Job  # as it was read
    sieve: Sieve
    lines: set[int] = field(default_factory=set)  # the numbers of those that change
    is_whole: bool = False  # all of the job is theirs
    has_lines: bool = False  # at least the start of its input can be read

    def apply(self) -> bool:
        fault = self._look()
        is_touched = self.is_whole or bool(self.lines)
        if not is_touched and not fault and not self.job.reject_count:
            return False
        if ERASURE_JOB.params_of(self.run.job).dry_run:
            return is_touched or bool(self._rejects())
        # Before, since after a kill only the input tells whose some of them are.
        had_rejects = self._blank_rejects()
        if not is_touched and not fault:
            return had_rejects
        if self.is_whole:
            with self.run.step() as step:
                erasing.drop_params(step.session, self._lock(step))
        else:
            self._replace_input(fault)
        self._blank_rejects()  # those that an attempt added meanwhile; now none can
        return is_touched or had_rejects

    def _blank_rejects(self) -> bool:
        positions = self._rejects()
        for start in range(0, len(positions), REJECTS_PER_STEP):
            with self.run.step() as step:
                part = positions[start : start + REJECTS_PER_STEP]
                erasing.blank_rejects(step.session, self.job.id, part)
        return bool(positions)

    def _look(self) -> FeedlineError | None:
        """Returns what keeps the input from being read to its end."""
        if self.job.kind not in BATCHES:
            self.is_whole = self.sieve.is_theirs(self.job.params)
            return None
        try:
            for number, line in _lines(self.run, self.job):
                self.has_lines = True
                if self.sieve.cleaned(line) != line:
                    self.lines.add(number)
        except FileNotFoundError:
            with self.run.step() as step:
                self._lock(step)
        except FeedlineError as error:
            return error
        return None

    def _replace_input(self, fault: FeedlineError | None) -> None:
        """What lies past a fault could be anyone's, and no job can apply it, so it goes.

        What lies before it stays for a job that has yet to apply it.
        """
        params, key = self.job.params, self.job.input_key
        if fault and self.has_lines and self.job.finished_at is None:
            params, fault = params | {"cut_by": fault.message}, None
        if fault:
            key = EXPIRED_INPUT
        elif key:
            key = self._store_cleaned()
            params = params | ({"is_rewritten": True} if params.get("is_table") else {})
        if self.job.input_key is None:
            params = params | {"lines": None if fault else b"".join(self._cleaned()).decode()}
        try:
            with self.run.step() as step:
                job = self._lock(step)
                if fault:
                    erasing.stop(step.session, job, fault)
                erasing.restart(step.session, job)
                job.params, job.input_key = params, key
                noted = {"replaced_file": self.job.input_key}
                step.set_params(ERASURE_JOB.params_of(step.job).model_copy(update=noted))
        except _Overtaken:
            if key:
                self.run.runtime.storage.delete(key)
            raise
        _remove_replaced_file(self.run)

    def _store_cleaned(self) -> str:
        """By way of a file without a name: the storage cannot be read while it takes pieces."""
        runtime = self.run.runtime
        with tempfile.TemporaryFile(dir=runtime.settings.home) as spool:
            spool.writelines(self._cleaned())
            spool.seek(0)
            return runtime.storage.save("batches", iter(lambda: spool.read(MIB), b"")).key

    def _cleaned(self) -> Iterator[bytes]:
        last = 0
        with suppress(FeedlineError):  # the fault that `_look` met
            for number, line in _lines(self.run, self.job):
                kept = self.sieve.cleaned(line) if number in self.lines else line
                text = "\n" * (number - last - 1) + kept.rstrip("\r\n") + "\n"
                yield text.encode(errors="surrogateescape")
                last = number

    def _lock(self, step: Step) -> Job:
        job = erasing.lock(step.session, self.job.id)
        if job is None or (job.params, job.input_key) != (self.job.params, self.job.input_key):
            raise _Overtaken
        is_touched = self.is_whole or self.lines
        if is_touched and self.sieve.scope.person.is_named_in(job.idempotency_key or ""):
            job.idempotency_key = job.fingerprint = None
        return job

    def _rejects(self) -> list[int]:
        """The positions of theirs. A job keeps its rejects for longer than its file."""
        with self.run.runtime.db.read() as session:
            job = session.get(Job, self.job.id)
        parts = read_rejects(self.run.runtime.db, job) if job else ()
        rejects = enumerate(reject for part in parts for reject in part)
        return [position for position, reject in rejects if self._is_theirs(reject)]

    def _is_theirs(self, reject: Reject) -> bool:
        if not (text := reject.record or reject.excerpt):
            return False
        is_known = self.is_whole or reject.line in self.lines
        return is_known or (self.job.kind in BATCHES and self.sieve.cleaned(text) != text)


def _remove_replaced_file(run: JobRun) -> None:
    if key := ERASURE_JOB.params_of(run.job).replaced_file:
        run.runtime.storage.delete(key)


def _jobs(run: JobRun, kinds: Collection[str]) -> Iterator[Job]:
    """Newest first: an item that names an event goes before the one that shows whose it is."""
    db, done = run.runtime.db, 0
    ours = select(Job.id, Job.kind).where(Job.owner_id == run.job.owner_id, Job.kind.in_(kinds))
    older = ours = ours.order_by(Job.id.desc()).limit(JOBS_PER_READ)
    while True:
        with db.read() as session:
            page = session.execute(older).all()
        if not page:
            return
        for part in split_by_size([INLINE_BYTES if kind in BATCHES else 0 for _, kind in page]):
            these = select(Job).where(Job.id.in_([job_id for job_id, _ in page[part]]))
            with db.read() as session:
                jobs = session.scalars(these.order_by(Job.id.desc())).all()
            for job in jobs:
                run.report("checking jobs", done := done + 1, None, 0.3)
                yield job
        older = ours.where(Job.id < page[-1].id)


def _lines(run: JobRun, job: Job) -> Iterator[tuple[int, str]]:
    """A batch's items as numbered lines of JSON, whatever they were sent as."""
    if job.input_key == EXPIRED_INPUT:
        return
    limits, inline = run.runtime.limits, (job.params.get("lines") or "").encode()
    with run.runtime.storage.open(job.input_key) if job.input_key else io.BytesIO(inline) as file:
        lines: Iterable[tuple[int, str | Reject]]
        if job.params.get("is_table") and not job.params.get("is_rewritten"):
            lines = tables.as_lines(open_records(file, ReadOptions(), limits))
        else:
            lines = json_lines(TextFile(file, limits, strict=False))
        for number, line in lines:
            run.report("checking jobs", run.job.done, None, 0.3)
            yield number, line if isinstance(line, str) else _still_refused(line)


def _still_refused(row: Reject) -> str:
    """A table's bad row, as a line that keeps its ids readable and is no item."""
    row_fields = fields_of(row.record or row.excerpt)
    return orjson.dumps({**row_fields, "unreadable": row.excerpt}).decode()
