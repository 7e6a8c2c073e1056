"""Promotion jobs: requests for one event, drained in groups, and batches of any length."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.service import caller_of_key
from app.core.errors import FeedlineError
from app.core.runtime import Runtime
from app.core.settings import Limits
from app.datasets.models import Dataset
from app.datasets.service import DatasetArchived
from app.db.batching import split_by_size
from app.jobs.run import JobRun, Step
from app.searches.events import note_progress, read_event_chunks, stored_sizes
from app.searches.promotion import PromotionResult, promote
from app.searches.schemas import PromotionItem
from app.searches.service import BATCH_JOB, PROMOTION_JOB
from tasks.registry import handles

CHUNK_ROWS = 500


@handles(PROMOTION_JOB)
def promote_requests(runtime: Runtime, session: Session, steps: Sequence[Step]) -> None:
    """Datasets go in a fixed order, so that two groups cannot wait for each other's locks."""
    by_dataset = defaultdict(list)
    for step in steps:
        by_dataset[step.job.dataset_id].append(step)
    datasets = select(Dataset).where(Dataset.id.in_(by_dataset))
    for dataset in session.scalars(datasets.order_by(Dataset.project_id, Dataset.id)).all():
        its_steps = by_dataset[dataset.id]
        event_ids = [PROMOTION_JOB.params_of(step.job).event_id for step in its_steps]
        for part in split_by_size(stored_sizes(session, dataset.id, event_ids)):
            _promote_in(session, dataset, its_steps[part], runtime.limits)


@handles(BATCH_JOB)
def promote_batch(run: JobRun) -> None:
    with run.runtime.db.read() as session:
        author = caller_of_key(session, run.job.key_id)
    for chunk in read_event_chunks(run, PromotionItem, CHUNK_ROWS):
        with chunk.step() as step:
            dataset = step.session.get_one(Dataset, run.dataset_id)
            items = [item.value.sent_by(author) for item in chunk.items]
            passed = chunk.sift(promote(step.session, dataset, items, run.runtime.limits))
            replayed = sum(promoted.replayed for promoted in passed)
            step.count(applied=len(passed) - replayed, replayed=replayed)
            note_progress(step.session, step.job.counts["applied"], len(passed) - replayed)


def _promote_in(session: Session, dataset: Dataset, steps: Sequence[Step], limits: Limits) -> None:
    outcomes: Sequence[PromotionResult]
    try:
        outcomes = promote(
            session, dataset, [PROMOTION_JOB.params_of(step.job) for step in steps], limits
        )
    except DatasetArchived as error:
        outcomes = [error] * len(steps)
    for step, outcome in zip(steps, outcomes, strict=True):
        if isinstance(outcome, FeedlineError):
            step.fail(outcome)
        else:
            step.set_result(outcome._asdict())
