"""Adding tags to, removing tags from, or deleting all the pairs that match a filter."""

from app.datasets import bulk
from app.datasets.listing import count_matches, matching
from app.datasets.models import Dataset
from app.datasets.schemas import BulkChange
from app.datasets.tags import TagLimitReached
from app.jobs.rejects import Reject
from app.jobs.run import JobRun, Step
from tasks.registry import handles


@handles(bulk.BULK_JOB)
def change_pairs(run: JobRun) -> None:
    params = bulk.BULK_JOB.params_of(run.job)
    change = params.change
    up_to = _fix_extent(run, change) if params.up_to is None else params.up_to
    while run.checkpoint < up_to:
        with run.runtime.db.snapshot() as session:
            ids = bulk.next_ids(session, run.dataset_id, change, run.checkpoint, up_to)
        with run.step(ids[-1] if len(ids) == bulk.CHUNK_PAIRS else up_to) as step:
            dataset = step.session.get_one(Dataset, run.dataset_id)
            _record(step, bulk.apply(step.session, dataset, change, ids))


def _fix_extent(run: JobRun, change: BulkChange) -> int:
    """Pairs that arrive after the job has begun are left alone, however often it is resumed."""
    with run.runtime.db.snapshot() as session:
        up_to = bulk.last_id(session, run.dataset_id)
        total = count_matches(session, matching(session, run.dataset_id, change.filter))
    with run.step() as step:
        step.set_params(bulk.BulkParams(change=change, up_to=up_to))
        step.set_result({"action": change.action, "dry_run": change.dry_run})
        step.progress("writing", 0, total, 0)
    return up_to


def _record(step: Step, changed: bulk.Changed) -> None:
    """There is no file, so a reject's line is its pair's id."""
    full = TagLimitReached.on_pair()
    step.reject([Reject.of(pair_id, full, f"Pair {pair_id}") for pair_id in changed.no_room])
    step.count(**changed.counts)
    done = step.job.counts["matched"]
    total = max(step.job.total or 0, done)
    step.progress("writing", done, total, done / (total or 1))
