"""What a request to promote comes to: a review revision to apply, or a result given before."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.core.settings import Limits
from app.datasets.models import Dataset
from app.datasets.service import require_open
from app.jobs.batches import BatchParams
from app.jobs.kinds import JobPlan, Keep, Kind
from app.jobs.models import Queue
from app.searches.records import Record
from app.searches.reviews import ReviewConflict, Verdict, judge, revise
from app.searches.schemas import PromotionItem, Review, ReviewIn
from app.searches.service import event_for
from app.searches.storage import Event, get_event, no_such_event


class ReviewRequired(Conflict):
    """The event has no review, or one that gives nothing to add or retract."""

    code = "review_required"


class ReviewSuperseded(Conflict):
    """A newer review of the event was promoted while this one was queued."""

    code = "review_superseded"


class Pinned(BaseModel):
    """An event's review as it stood at one moment."""

    event_id: str
    event_key: int
    review_revision: int
    review: str


PROMOTION_JOB = Kind("promotion", Queue.FEEDBACK, Pinned, group_size=500, retention=Keep.USUAL_DAYS)
BATCH_JOB = Kind(
    "promotion_batch",
    Queue.FEEDBACK,
    BatchParams,
    counts=("rows", "applied", "replayed", "rejected"),
    retention=Keep.USUAL_DAYS,
)

Request = Pinned | PromotionItem


class Candidate(NamedTuple):
    event: Event  # with any carried review in it, to be saved only if the promotion applies
    review_revision: int
    verdict: Verdict


def plan_one(session: Session, dataset: Dataset, event_id: str) -> JobPlan:
    require_open(dataset)
    return PROMOTION_JOB.plan(_pin(get_event(session, dataset.id, event_id)), dataset)


def resolve(
    request: Request, event: Event | None, history: Sequence[Record], limits: Limits
) -> Candidate | Record:
    if isinstance(request, PromotionItem) and request.query is not None:
        event = event_for(request, event, limits)
    if event is None or (isinstance(request, Pinned) and request.event_key != event.id):
        raise no_such_event(request.event_id)
    if isinstance(request, Pinned):
        return _stored_review(event, request, history, limits)
    if request.review is None:
        return _stored_review(event, _pin(event), history, limits)
    return _carried_review(event, request.review, history, limits)


def _pin(event: Event) -> Pinned:
    if event.review is None:
        raise ReviewRequired(f"The event {event.event_id!r} has no review. Review it first.")
    return Pinned(
        event_id=event.event_id,
        event_key=event.id,
        review_revision=event.review_revision,
        review=event.review,
    )


def _stored_review(
    event: Event, pinned: Pinned, history: Sequence[Record], limits: Limits
) -> Candidate | Record:
    for record in history:
        if (record.event_key, record.review_revision) == (event.id, pinned.review_revision):
            return record
    if pinned.review_revision < event.promoted_revision:
        raise ReviewSuperseded(
            f"Revision {event.promoted_revision} of the review was promoted first, so revision "
            f"{pinned.review_revision} no longer applies. Nothing needs doing."
        )
    verdict = judge(event.content, Review.model_validate_json(pinned.review), limits)
    return Candidate(event, pinned.review_revision, verdict)


def _carried_review(
    event: Event, review: ReviewIn, history: Sequence[Record], limits: Limits
) -> Candidate | Record:
    verdict = judge(event.content, review, limits)
    for record in history:
        if record.digest == verdict.digest:
            return record
    if verdict.review != event.review and (review.expected_revision or 0) != event.review_revision:
        raise ReviewConflict.of(event)
    revise(event, verdict)
    return Candidate(event, event.review_revision, verdict)
