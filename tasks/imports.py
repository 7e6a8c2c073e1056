"""The import job: check the whole file, then write it from the last checkpoint on."""

import tempfile

from app.datasets.models import Dataset
from app.datasets.service import require_open
from app.imports.applying import Outcome, rehearsal, write_chunk
from app.imports.errors import InvalidRows, ReadDifferently
from app.imports.reading import Reading
from app.imports.service import IMPORT_JOB, ImportParams
from app.imports.spool import Chunk, Spool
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
            _rehearse(run, dataset, spool)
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
    if run.checkpoint and result["total_rows"] != spool.rows:
        raise ReadDifferently(
            "The file gives other rows than when this job began to write, as after a change of "
            "limits. Import it again; the pairs that are stored will count as duplicates."
        )
    with run.step() as step:
        step.set_result(result | reading.layout().model_dump() | {"total_rows": spool.rows})
    return spool


def _refuse_bad_rows(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    """Only a rehearsal can tell which pairs have no room for their tags."""
    if not (spool.rejected or spool.tags):
        return
    with rehearsal(run.runtime.db, dataset, spool.tags) as rehearsed:
        for chunk in spool.chunks():
            if rejects := rehearsed.apply(chunk).rejects:
                with run.step() as step:
                    Outcome(rejects).record(step)
            run.report("checking", chunk.end, spool.rows, CHECKING_SHARE)
    if run.job.reject_count:
        raise InvalidRows(
            f"Nothing was written, since {run.job.reject_count:,} of {spool.rows:,} rows would be "
            "rejected. Mend the job's rejects, or leave them out with invalid_row_policy=skip."
        )


def _rehearse(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    with rehearsal(run.runtime.db, dataset, spool.tags) as rehearsed:
        for chunk in spool.chunks():
            outcome = rehearsed.apply(chunk)
            with run.step() as step:
                outcome.record(step)
                _advance(step, "counting", chunk, spool)


def _write(run: JobRun, dataset: Dataset, spool: Spool) -> None:
    for chunk in spool.chunks():
        with run.step(chunk.end) as step:  # pairs, rejects, counts and checkpoint commit together
            write_chunk(step, dataset, chunk, spool.tags).record(step)
            _advance(step, "writing", chunk, spool)


def _advance(step: Step, phase: str, chunk: Chunk, spool: Spool) -> None:
    fraction = CHECKING_SHARE + (1 - CHECKING_SHARE) * chunk.end / spool.rows
    step.progress(phase, chunk.end, spool.rows, fraction)
    if chunk.end == spool.rows:
        step.finish()
