"""The import job: check the whole file, then write it from the last checkpoint on."""

import tempfile

from app.core.errors import Fix
from app.datasets.models import Dataset
from app.datasets.service import require_open
from app.imports.applying import ChunkResult, dry_run, write_chunk
from app.imports.errors import InvalidRows, ReadDifferently
from app.imports.reading import Layout, Reading
from app.imports.service import IMPORT_JOB, ImportParams
from app.imports.spool import RowChunk, Spool
from app.jobs.run import JobRun, Step
from tasks.registry import handles

CHECKING_SHARE = 0.5  # of the progress bar
REJECTS_PER_STEP = 50_000


@handles(IMPORT_JOB)
def import_pairs(run: JobRun) -> None:
    params = IMPORT_JOB.params_of(run.job)
    with run.runtime.db.read() as session:
        dataset = require_open(session.get_one(Dataset, run.dataset_id))
    if not run.checkpoint:
        _start_afresh(run, params)
    # Not in the system's temporary folder, which is often memory.
    with tempfile.TemporaryFile(dir=run.runtime.settings.home) as file:
        spool = _check(run, params, Spool(file))
        if params.options.invalid_row_policy == "fail" and not run.checkpoint:
            _refuse_bad_rows(run, dataset, spool)
        if params.options.dry_run:
            _count(run, dataset, spool)
        else:
            _write(run, dataset, spool)


def _start_afresh(run: JobRun, params: ImportParams) -> None:
    """Only writing moves the checkpoint. What an attempt recorded without it is done again."""
    while run.job.reject_count:
        with run.step() as step:
            step.drop_rejects(REJECTS_PER_STEP)
    with run.step() as step:
        step.job.counts = dict.fromkeys(IMPORT_JOB.counts, 0)
        step.progress("checking", 0, None, 0)
        step.set_result(params.source.model_dump() | {"dry_run": params.options.dry_run})


def _check(run: JobRun, params: ImportParams, spool: Spool) -> Spool:
    with run.open_input() as file:
        reading = Reading(file, params.options, run.runtime.limits)

        def report() -> None:
            run.report("checking", spool.rows, None, reading.fraction() * CHECKING_SHARE)

        spool.fill(reading.rows(), run.checkpoint, report)
    result = run.job.result or {}
    if run.checkpoint:
        _require_same_rows(run, reading.layout(), spool)
    with run.step() as step:
        step.set_result(result | reading.layout().model_dump() | {"total_rows": spool.rows})
    return spool


def _require_same_rows(run: JobRun, layout: Layout, spool: Spool) -> None:
    """A checkpoint is a row's position, which means nothing if the file now gives other rows."""
    result, rejected = run.job.result or {}, run.job.counts["rejected"]
    if spool.tags:  # writing also rejects the pairs that have no room for theirs
        rejected = min(rejected, spool.rejected_earlier)
    same_counts = (result["total_rows"], rejected) == (spool.rows, spool.rejected_earlier)
    if not (same_counts and layout.reads_like(Layout.model_validate(result))):
        raise ReadDifferently(
            "The file gives other rows than when this job began to write, as after an upgrade or "
            "a change of limits. Take this import back, and import the file again."
        )


def _refuse_bad_rows(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    """Only a dry run can tell which pairs have no room for their tags."""
    if not (spool.rejected or spool.tags):
        return
    with dry_run(run.runtime.db, dataset, spool.tags) as trial:
        for chunk in spool.chunks():
            if rejects := trial.apply(chunk).rejects:
                with run.step() as step:
                    ChunkResult(rejects).record(step)
            run.report("checking", chunk.end, spool.rows, CHECKING_SHARE)
    if run.job.reject_count:
        raise InvalidRows(
            f"Nothing was written, since {run.job.reject_count:,} of {spool.rows:,} rows would be "
            "rejected. Mend the job's rejects.",
            fixes=[Fix("To leave them out", {"invalid_row_policy": "skip"})],
        )


def _count(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    with dry_run(run.runtime.db, dataset, spool.tags) as trial:
        for chunk in spool.chunks():
            result = trial.apply(chunk)
            with run.step() as step:
                result.record(step)
                _advance(step, "counting", chunk, spool)


def _write(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    for chunk in spool.chunks():
        with run.step(chunk.end) as step:  # pairs, rejects, counts and checkpoint commit together
            write_chunk(step, dataset, chunk, spool.tags).record(step)
            _advance(step, "writing", chunk, spool)


def _advance(step: Step, phase: str, chunk: RowChunk, spool: Spool) -> None:
    fraction = CHECKING_SHARE + (1 - CHECKING_SHARE) * chunk.end / spool.rows
    step.progress(phase, chunk.end, spool.rows, fraction)
    if chunk.end == spool.rows:
        step.finish()
