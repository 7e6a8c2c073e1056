from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.core.settings import Limits
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.datasets.service import DatasetArchived, lock_open_dataset
from app.datasets.tags import TagLimitReached
from app.datasets.texts import TEXT_ERRORS
from app.db.engine import Database
from app.http.bodies import parse_json
from app.http.pagination import Page
from app.http.routing import REVIEWERS, SENDERS, Reply, Router
from app.jobs.batches import BatchParams, SentBatch, batch_types
from app.jobs.intake import QUEUES, Accepted, Intake, Planner
from app.jobs.kinds import JobPlan, Kind
from app.searches import reviews, service
from app.searches.events import get_event
from app.searches.reviews import ReviewConflict
from app.searches.schemas import (
    EventIn,
    EventOut,
    EventQuery,
    OneOrMany,
    PromotionsIn,
    ReviewIn,
    SignalsIn,
)
from app.searches.service import EventConflict, ReviewRequired, ReviewSuperseded
from app.searches.signals import SIGNALS_JOB

router = Router("searches")

EVENTS = f"{DATASET}/retrieval-events"
EVENT = f"{EVENTS}/<path:event_id>"
PROMOTION_WAIT_SECONDS = 10


@router.post(
    EVENTS,
    scopes=SENDERS,
    statuses=[201, *QUEUES],
    accepts=batch_types(OneOrMany),
    errors=[EventConflict, DatasetArchived, *TEXT_ERRORS],
)
def record_events(
    db: Database, limits: Limits, caller: Caller, dataset: Dataset, batch: SentBatch
) -> Reply[EventOut] | Accepted:
    """Record a search and its results. It creates and tags no pair.

    Given `{"items": […]}` or JSON Lines, it records many, as a job.
    """
    if batch.one_object is None:
        return batch.queue(_batch_job(dataset, service.EVENTS_JOB))
    sent = parse_json(EventIn, batch.one_object, limits)
    with db.write() as session:
        event, created = service.record_event(session, dataset.id, sent, limits)
        [shown] = service.describe(session, dataset.id, [event])
    if caller.scope == "feedback":  # such a key reads nothing that others wrote
        shown.review, shown.signals, shown.suggested_review = None, [], None
    return Reply(shown, 201 if created else 200)


@router.get(EVENTS)
def list_events(db: Database, dataset: Dataset, query: EventQuery) -> Page[EventOut]:
    """List retrieval events, oldest first."""
    with db.read() as session:
        return service.list_events(session, dataset.id, query)


@router.get(EVENT)
def read_event(db: Database, dataset: Dataset, event_id: str) -> EventOut:
    """Read a retrieval event with its review and signals."""
    with db.read() as session:
        return service.describe(session, dataset.id, [get_event(session, dataset.id, event_id)])[0]


@router.delete(EVENT, errors=[DatasetArchived])
def delete_event(db: Database, dataset: Dataset, event_id: str) -> None:
    """Delete a retrieval event with its review and signals. Its pairs stay."""
    with db.write() as session:
        service.delete_event(session, dataset.id, event_id)


@router.put(
    f"{EVENT}/review", scopes=REVIEWERS, errors=[ReviewConflict, DatasetArchived, *TEXT_ERRORS]
)
def review_event(
    db: Database, limits: Limits, caller: Caller, dataset: Dataset, event_id: str, body: ReviewIn
) -> EventOut:
    """Say which results were relevant. No pair changes until the review is promoted."""
    with db.write() as session:
        event = reviews.save_review(session, dataset.id, event_id, body.sent_by(caller), limits)
        return service.describe(session, dataset.id, [event])[0]


@router.post(
    f"{EVENT}/promote",
    statuses=QUEUES,
    errors=[ReviewRequired, ReviewSuperseded, TagLimitReached, DatasetArchived],
)
def promote_event(intake: Intake, dataset: Dataset, event_id: str) -> Accepted:
    """Turn the current review into pairs, and retract those that it no longer gives.

    It waits up to 10 s for the job, unless you send `Prefer: respond-async`. The job's `result`
    has `example_ids`, `retracted_ids` and `replayed`.
    """
    return intake.queue(
        lambda session: service.plan_promotion(session, dataset, event_id),
        wait=PROMOTION_WAIT_SECONDS,
    )


@router.post(
    f"{DATASET}/promotions",
    statuses=QUEUES,
    accepts=batch_types(PromotionsIn),
    errors=[DatasetArchived],
)
def queue_promotions(dataset: Dataset, batch: SentBatch) -> Accepted:
    """Promote many events, as a job.

    Each item applies whole, or is a reject. A carried review that was promoted before is
    `replayed`, and changes nothing.
    """
    return batch.queue(_batch_job(dataset, service.BATCH_JOB))


@router.post(
    f"{DATASET}/signals",
    scopes=SENDERS,
    statuses=QUEUES,
    accepts=batch_types(SignalsIn),
    errors=[DatasetArchived],
)
def queue_signals(dataset: Dataset, batch: SentBatch) -> Accepted:
    """Record end users' clicks and verdicts on results, as a job. It creates and tags no pair.

    A repeat counts once, and a signal that comes before its event waits for it.
    """
    return batch.queue(_batch_job(dataset, SIGNALS_JOB))


def _batch_job(dataset: Dataset, kind: Kind[BatchParams]) -> Planner:
    def plan(session: Session) -> JobPlan:
        lock_open_dataset(session, dataset.id)
        return kind.plan(BatchParams(), dataset)

    return plan
