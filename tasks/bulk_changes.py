"""Adding tags to, removing tags from, or deleting all the pairs that match a filter."""

from app.corpus import service as corpus
from app.datasets import bulk
from app.datasets.models import Dataset
from app.datasets.schemas import BulkChange
from app.datasets.service import lock_open_dataset
from app.datasets.tags import TagLimitReached
from app.db import dialect
from app.jobs.rejects import Reject
from app.jobs.run import JobRun, Step
from tasks.registry import handles


@handles(bulk.BULK_JOB)
def change_pairs(run: JobRun) -> None:
    """Each attempt lists its pairs first, so none that comes to match later is touched."""
    params = bulk.BULK_JOB.params_of(run.job)
    change, done = params.change, run.job.counts["matched"]
    with run.runtime.db.snapshot() as session:
        up_to = bulk.last_id(session, run.dataset_id) if params.up_to is None else params.up_to
        ids = bulk.matching_ids(session, run.dataset_id, change, run.checkpoint, up_to)
    # Once part of it is applied, only more pairs than were agreed to are a reason to stop.
    if not run.checkpoint or done + len(ids) > (change.expected_count or 0):
        bulk.require_count(change, done + len(ids))
    with run.step() as step:
        _begin(step, run.dataset_id, change, up_to)
        step.progress("writing", done, done + len(ids), 0)
    for start in range(0, len(ids), bulk.CHUNK_PAIRS):
        chunk = list(ids[start : start + bulk.CHUNK_PAIRS])
        with run.step(chunk[-1]) as step:
            dataset = step.session.get_one(Dataset, run.dataset_id)
            changed = bulk.apply(step.session, dataset, change, chunk)
            if not run.checkpoint:
                bulk.require_count(change, len(ids) - len(chunk) + changed.counts["matched"])
            _record(step, changed)
    if change.takes_back:
        _take_passages_back(run, change.takes_back, dry_run=change.dry_run)


def _take_passages_back(run: JobRun, import_id: int, *, dry_run: bool) -> None:
    """Only an import that brought a corpus has these counts."""
    after, deleted = 0, 0 if dry_run else run.job.counts.get("passages_deleted", 0)
    while True:
        with run.step() as step:
            if not (
                ids := list(corpus.supplied_by(step.session, run.dataset_id, import_id, after))
            ):
                return
            if not dry_run:
                lock_open_dataset(step.session, run.dataset_id)
            gone = corpus.withdraw(step.session, run.dataset_id, import_id, ids, dry_run=dry_run)
            after, deleted = ids[-1], deleted + len(gone)
            step.job.counts = step.job.counts | {"passages_deleted": deleted}


def _begin(step: Step, dataset_id: int, change: BulkChange, up_to: int) -> None:
    """An import counts as taken back from here on, so that no retry of it can add to the rest."""
    withdrawn = bulk.check_withdrawal(step.session, dataset_id, change)
    if withdrawn and change.takes_back and not change.dry_run:
        withdrawn.taken_back_at = withdrawn.taken_back_at or dialect.now(step.session)
    step.set_params(bulk.BulkParams(change=change, up_to=up_to))
    step.set_result({"action": change.action, "dry_run": change.dry_run})


def _record(step: Step, changed: bulk.Changed) -> None:
    """There is no file, so a reject's line is its pair's id."""
    full = TagLimitReached.on_pair()
    step.reject([Reject.of(pair_id, full, f"Pair {pair_id}") for pair_id in changed.no_room])
    step.count(**changed.counts)
    done = step.job.counts["matched"]
    total = max(step.job.total or 0, done)
    step.progress("writing", done, total, done / (total or 1))
