"""The import job: check the whole file, then write it from the last checkpoint on.

A sync writes only the rows that differ from its source's. It withdraws those that are gone last,
so a reader never misses a row that both files hold.
"""

import tempfile

from app.core.errors import Fix
from app.datasets import sources
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset, require_open
from app.imports.applying import ChunkResult, dry_run, write_chunk
from app.imports.errors import InvalidRows, ReadDifferently
from app.imports.reading import Layout, Reading
from app.imports.service import IMPORT_JOB, ImportParams, require_current
from app.imports.spool import RowChunk, Spool
from app.imports.syncing import SourceDiff
from app.jobs.run import JobRun, Step
from tasks.registry import handles

CHECKING_SHARE = 0.5  # of the progress bar
REJECTS_PER_STEP = 50_000
REMOVALS_SHOWN = 100


@handles(IMPORT_JOB)
def import_pairs(run: JobRun) -> None:
    params = IMPORT_JOB.params_of(run.job)
    with run.runtime.db.read() as session:
        dataset = require_open(session.get_one(Dataset, run.dataset_id))
        require_current(session, run.job)
    if not run.checkpoint:
        _start_afresh(run, params)
    diff = _load_source(run, params.options.source) if params.options.source else None
    # Not in the system's temporary folder, which is often memory.
    with tempfile.TemporaryFile(dir=run.runtime.settings.home) as file:
        spool = _check(run, params, Spool(file), diff)
        if params.options.invalid_row_policy == "fail" and not run.checkpoint:
            _refuse_bad_rows(run, dataset, spool, diff)
        if params.options.dry_run:
            _count(run, dataset, spool, diff)
        else:
            _write(run, dataset, spool, diff)


def _start_afresh(run: JobRun, params: ImportParams) -> None:
    """Only writing moves the checkpoint. What an attempt recorded without it is done again."""
    while run.job.reject_count:
        with run.step() as step:
            step.drop_rejects(REJECTS_PER_STEP)
    with run.step() as step:
        step.job.counts = dict.fromkeys(step.job.counts, 0)
        step.progress("checking", 0, None, 0)
        asked = params.options.model_dump(include={"dry_run", "source"})
        asked |= {"removed_ids": []} if params.options.source else {}
        step.set_result(params.file.model_dump() | asked)


def _load_source(run: JobRun, name: str) -> SourceDiff:
    with run.runtime.db.read() as session:
        diff = SourceDiff(run.dataset_id, name, sources.find_source(session, run.dataset_id, name))
    for _ in diff.load(run.runtime.db):
        run.report("checking", 0, None, 0)
    return diff


def _check(run: JobRun, params: ImportParams, spool: Spool, diff: SourceDiff | None) -> Spool:
    with run.open_input() as file:
        reading = Reading(file, params.options, run.runtime.limits)

        def see(chunk: RowChunk) -> None:
            if diff:
                diff.see(chunk)
            run.report("checking", spool.rows, None, reading.fraction() * CHECKING_SHARE)

        spool.fill(reading.rows(), run.checkpoint, see)
    result = run.job.result or {}
    if run.checkpoint:
        _require_same_rows(run, reading.layout(), spool)
    with run.step() as step:
        step.set_result(result | reading.layout().model_dump() | {"total_rows": spool.rows})
    return spool


def _require_same_rows(run: JobRun, layout: Layout, spool: Spool) -> None:
    """A checkpoint is a row's position, which means nothing if the file now gives other rows."""
    result, rejected = run.job.result or {}, run.job.counts["rejected"]
    if (
        spool.tags or spool.has_metadata
    ):  # writing also rejects the pairs that have no room for theirs
        rejected = min(rejected, spool.rejected_earlier)
    same_counts = (result["total_rows"], rejected) == (spool.rows, spool.rejected_earlier)
    if not (same_counts and layout.reads_like(Layout.model_validate(result))):
        raise ReadDifferently(
            "The file gives other rows than when this job began to write, as after an upgrade or "
            "a change of limits. Import the file again, and take this import back unless it is "
            "a sync."
        )


def _refuse_bad_rows(run: JobRun, dataset: Dataset, spool: Spool, diff: SourceDiff | None) -> None:
    """Only a dry run can tell which pairs have no room for their tags or metadata."""
    if not (spool.rejected or spool.tags or spool.has_metadata):
        return
    with dry_run(run.runtime.db, dataset, spool.tags, diff) as trial:
        for chunk in spool.chunks():
            if rejects := trial.apply(chunk).rejects:
                with run.step() as step:
                    ChunkResult(len(rejects), rejects).record(step)
            run.report("checking", chunk.end, spool.rows, CHECKING_SHARE)
    if run.job.reject_count:
        raise InvalidRows(
            f"Nothing was written, since {run.job.reject_count:,} of {spool.rows:,} rows would be "
            "rejected. Mend the job's rejects.",
            fixes=[Fix("To leave them out", {"invalid_row_policy": "skip"})],
        )


def _count(run: JobRun, dataset: Dataset, spool: Spool, diff: SourceDiff | None) -> None:
    """The guard comes last, so that a dry run that it fails still has all of its counts."""
    with dry_run(run.runtime.db, dataset, spool.tags, diff) as trial:
        for chunk in spool.chunks():
            result = trial.apply(chunk)
            with run.step() as step:
                result.record(step)
                _advance(step, "counting", chunk, spool, is_last_phase=not diff)
    if diff:
        _withdraw(run, diff, counting=True)
        _guard(run, diff)


def _write(run: JobRun, dataset: Dataset, spool: Spool, diff: SourceDiff | None) -> None:
    if diff and not run.checkpoint:
        _guard(run, diff)
    for chunk in spool.chunks():
        with run.step(chunk.end) as step:  # pairs, rejects, counts and checkpoint commit together
            write_chunk(step, dataset, chunk, spool.tags, diff).record(step)
            _advance(step, "writing", chunk, spool, is_last_phase=not diff)
    if diff:
        _withdraw(run, diff, counting=False)
        with run.step() as step:
            sources.get_source(step.session, dataset.id, diff.name).rejected = diff.rejected
            step.finish()


def _guard(run: JobRun, diff: SourceDiff) -> None:
    if not IMPORT_JOB.params_of(run.job).options.allow_removals:
        sources.guard_removals(diff.source, diff.withdrawn_count, diff.rejected)


def _withdraw(run: JobRun, diff: SourceDiff, *, counting: bool) -> None:
    """Past the file's last row, the checkpoint only shows that the job is moving."""
    for withdrawal in diff.withdrawals():
        with run.step(None if counting else run.checkpoint + 1) as step:
            lock_open_dataset(step.session, run.dataset_id)
            removed, kept = diff.withdraw(step.session, withdrawal, dry_run=counting)
            step.count(removed=len(removed), kept=kept)
            result = step.job.result or {}
            shown = [*result["removed_ids"], *removed][:REMOVALS_SHOWN]
            step.set_result(result | {"removed_ids": shown})
            step.progress("withdrawing", step.job.done, step.job.total, step.job.fraction)


def _advance(step: Step, phase: str, chunk: RowChunk, spool: Spool, *, is_last_phase: bool) -> None:
    fraction = CHECKING_SHARE + (1 - CHECKING_SHARE) * chunk.end / spool.rows
    step.progress(phase, chunk.end, spool.rows, fraction)
    if is_last_phase and chunk.end == spool.rows:
        step.finish()
