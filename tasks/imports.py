"""The import job: check the whole file, then write it from the last checkpoint on.

A sync writes only the rows that differ from its source's. It withdraws those that are gone last,
so a reader never misses a row that both files hold. Passages of a corpus take the same steps.
"""

import tempfile

from app.core.errors import Fix
from app.corpus.importing import CorpusImport, corpus_import
from app.datasets import sources
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset, require_open
from app.imports.applying import ChunkResult, dry_run, write_chunk
from app.imports.errors import InvalidRows, NotRelevant, ReadDifferently
from app.imports.passages import open_reading
from app.imports.reading import Layout
from app.imports.service import IMPORT_JOB, ImportParams, require_current
from app.imports.spool import RowChunk, Spool
from app.imports.syncing import SourceDiff
from app.jobs.models import Job
from app.jobs.run import ALL_REJECTED_LIMIT, AllRejected, JobRun, Step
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
    options = params.options
    diff = _load_source(run, options.source) if options.source and options.into == "pairs" else None
    with (
        # Not in the system's temporary folder, which is often memory.
        tempfile.TemporaryFile(dir=run.runtime.settings.home) as file,
        corpus_import(run.dataset_id, run.job.id, options.source) as corpus,
    ):
        spool = _check(run, params, Spool(file), diff, corpus)
        if options.invalid_row_policy == "fail" and not run.checkpoint:
            _refuse_bad_rows(run, dataset, spool, diff)
        if options.dry_run:
            _count(run, dataset, spool, diff, corpus)
        else:
            _write(run, dataset, spool, diff, corpus)


def _start_afresh(run: JobRun, params: ImportParams) -> None:
    """Only writing moves the checkpoint. What an attempt recorded without it is done again."""
    while run.job.reject_count:
        with run.step() as step:
            step.drop_rejects(REJECTS_PER_STEP)
    with run.step() as step:
        step.job.counts = dict.fromkeys(step.job.counts, 0)
        step.progress("checking", 0, None, 0)
        asked = params.options.model_dump(include={"dry_run", "source", "into"})
        asked |= {"removed_ids": []} if params.options.source else {}
        step.set_result(params.file.model_dump() | asked)


def _load_source(run: JobRun, name: str) -> SourceDiff:
    with run.runtime.db.read() as session:
        diff = SourceDiff(run.dataset_id, name, sources.find_source(session, run.dataset_id, name))
    for _ in diff.load(run.runtime.db):
        run.report("checking", 0, None, 0)
    return diff


def _check(
    run: JobRun, params: ImportParams, spool: Spool, diff: SourceDiff | None, corpus: CorpusImport
) -> Spool:
    with run.open_input() as file:
        reading = open_reading(file, params.options, run.runtime.limits)

        def see(chunk: RowChunk) -> None:
            if diff:
                diff.see(chunk)
            if spool.rejected == spool.rows and spool.faulty >= ALL_REJECTED_LIMIT:
                _give_up(run, spool)
            corpus.see(chunk.passages)
            run.report("checking", spool.rows, None, reading.fraction() * CHECKING_SHARE)

        spool.fill(reading.rows(), run.checkpoint, see)
    result = run.job.result or {}
    if run.checkpoint:
        _require_same_rows(run, reading.layout(), spool)
    with run.step() as step:
        step.set_result(result | reading.layout().model_dump() | {"total_rows": spool.rows})
        if reading.layout().has_corpus and params.options.into == "pairs":
            apart = ["passages", "passages_created", *(["passages_removed"] if diff else [])]
            step.job.counts = step.job.counts | {n: step.job.counts.get(n, 0) for n in apart}
    return spool


def _give_up(run: JobRun, spool: Spool) -> None:
    """The rejects of the rows that were read show what is wrong."""
    for chunk in spool.chunks():
        with run.step() as step:
            ChunkResult(chunk.rows, chunk.rejects).record(step)
    raise AllRejected.after(spool.rows)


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
    if rejected := run.job.counts["rejected"]:
        raise InvalidRows(
            f"Nothing was written, since {rejected:,} of {spool.rows:,} rows would be "
            "rejected. Mend the job's rejects.",
            fixes=[Fix("To leave them out", {"invalid_row_policy": "skip"})],
        )


def _count(
    run: JobRun, dataset: Dataset, spool: Spool, diff: SourceDiff | None, corpus: CorpusImport
) -> None:
    """The guard comes last, so that a dry run that it fails still has all of its counts."""
    syncs_corpus = _syncs_corpus(run)
    with dry_run(run.runtime.db, dataset, spool.tags, diff) as trial:
        for chunk in spool.chunks():
            result = trial.apply(chunk)
            with run.step() as step:
                result.record(step)
                if chunk.passages:
                    _count_passages(step, chunk, corpus.count_new(step.session, chunk.passages))
                _advance(step, "counting", chunk, spool, is_last_phase=not (diff or syncs_corpus))
    if diff:
        _withdraw(run, diff, counting=True)
    if syncs_corpus:
        _withdraw_passages(run, corpus, counting=True)
    _guard(run, spool, diff, corpus)


def _write(
    run: JobRun, dataset: Dataset, spool: Spool, diff: SourceDiff | None, corpus: CorpusImport
) -> None:
    syncs_corpus = _syncs_corpus(run)
    if not run.checkpoint:
        try:
            _guard(run, spool, diff, corpus)
        except sources.TooManyRemovals:
            _record_faults(run, spool)
            raise
    for chunk in spool.chunks():
        with run.step(chunk.end) as step:  # pairs, rejects, counts and checkpoint commit together
            write_chunk(step, dataset, chunk, spool.tags, diff).record(step)
            if chunk.passages:
                _count_passages(step, chunk, corpus.write(step.session, chunk.passages))
            _advance(step, "writing", chunk, spool, is_last_phase=not (diff or syncs_corpus))
    if diff:
        _withdraw(run, diff, counting=False)
    if syncs_corpus:
        _withdraw_passages(run, corpus, counting=False)
    if diff or syncs_corpus:
        with run.step() as step:
            if diff:
                sources.get_source(step.session, dataset.id, diff.name).rejected = spool.faulty
            if syncs_corpus:
                corpus.finish_sync(step.session, spool.faulty)
            step.finish()


def _syncs_corpus(run: JobRun) -> bool:
    options = IMPORT_JOB.params_of(run.job).options
    return bool(options.source) and (options.into == "corpus" or _has_both(run.job))


def _has_both(job: Job) -> bool:
    """Whether the file has pairs and a corpus. Its passages are then counted apart."""
    return "passages" in job.counts


def _count_passages(step: Step, chunk: RowChunk, created: int) -> None:
    rows = len(chunk.passages)
    if _has_both(step.job):
        step.count(passages=rows, passages_created=created)
    else:
        step.count(rows=rows, created=created, duplicates=rows - created)


def _guard(run: JobRun, spool: Spool, diff: SourceDiff | None, corpus: CorpusImport) -> None:
    if IMPORT_JOB.params_of(run.job).options.allow_removals:
        return
    if diff:
        sources.guard_removals(diff.source, diff.withdrawn_count, spool.faulty)
    if _syncs_corpus(run):
        corpus.guard(run.runtime.db, spool.faulty)


def _record_faults(run: JobRun, spool: Spool) -> None:
    """A sync that is refused lists the rows to mend, as its dry run does."""
    for chunk in spool.chunks() if spool.faulty else ():
        if faults := [reject for reject in chunk.rejects if reject.error != NotRelevant.code]:
            with run.step() as step:
                ChunkResult(len(faults), faults).record(step)


def _withdraw_passages(run: JobRun, corpus: CorpusImport, *, counting: bool) -> None:
    for ids in corpus.lost(run.runtime.db):
        with run.step(None if counting else run.checkpoint + 1) as step:
            removed = len(corpus.withdraw(step.session, ids, dry_run=counting))
            if _has_both(step.job):
                step.count(passages_removed=removed)
            else:
                step.count(removed=removed, kept=len(ids) - removed)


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
