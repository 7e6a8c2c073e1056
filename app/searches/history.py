"""The record of each promotion, and telling a repeat from a review that is yet to be applied."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.settings import Limits
from app.datasets.models import join_ids
from app.db import dialect
from app.searches.events import Event, no_such_event
from app.searches.models import Promotion
from app.searches.reviews import ReviewConflict, Verdict, judge, revise
from app.searches.schemas import PromotionItem, Review, ReviewIn
from app.searches.service import Pinned, ReviewSuperseded, event_for, pin_review


class PastPromotion(NamedTuple):
    event_id: str
    event_key: int
    review_revision: int
    digest: bytes
    example_ids: tuple[int, ...]
    retracted_ids: tuple[int, ...]


_FIELDS = select(*(getattr(Promotion, name) for name in PastPromotion._fields))
_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    **PastPromotion.__annotations__,
    "example_ids": str,
    "retracted_ids": str,
}


def load_records(
    session: Session, dataset_id: int, event_ids: Sequence[str]
) -> dict[str, list[PastPromotion]]:
    """For each id, those of every event that ever had it."""
    these = dialect.among(session, Promotion.event_id, event_ids)
    found = defaultdict(list)
    for row in session.connection().execute(
        _FIELDS.where(Promotion.dataset_id == dataset_id, these)
    ):
        found[row[0]].append(PastPromotion._make(row))
    return found


def save_records(session: Session, dataset_id: int, records: Iterable[PastPromotion]) -> None:
    rows = ((dataset_id, *key, join_ids(given), join_ids(gone)) for *key, given, gone in records)
    dialect.bulk_insert(session, Promotion, _COLUMNS, rows)


PromotionRequest = Pinned | PromotionItem


class PendingPromotion(NamedTuple):
    event: Event  # with any carried review in it, to be saved only if the promotion applies
    review_revision: int
    verdict: Verdict


def resolve(
    request: PromotionRequest, event: Event | None, history: Sequence[PastPromotion], limits: Limits
) -> PendingPromotion | PastPromotion:
    if isinstance(request, PromotionItem) and request.query is not None:
        event = event_for(request, event, limits)
    if event is None or (isinstance(request, Pinned) and request.event_key != event.id):
        raise no_such_event(request.event_id)
    if isinstance(request, Pinned):
        return _stored_review(event, request, history, limits)
    if request.review is None:
        return _stored_review(event, pin_review(event), history, limits)
    return _carried_review(event, request.review, history, limits)


def _stored_review(
    event: Event, pinned: Pinned, history: Sequence[PastPromotion], limits: Limits
) -> PendingPromotion | PastPromotion:
    for record in history:
        if (record.event_key, record.review_revision) == (event.id, pinned.review_revision):
            return record
    if pinned.review_revision < event.promoted_revision:
        raise ReviewSuperseded(
            f"Revision {event.promoted_revision} of the review was promoted first, so revision "
            f"{pinned.review_revision} no longer applies. Nothing needs doing."
        )
    verdict = judge(event.content, Review.model_validate_json(pinned.review), limits)
    return PendingPromotion(event, pinned.review_revision, verdict)


def _carried_review(
    event: Event, review: ReviewIn, history: Sequence[PastPromotion], limits: Limits
) -> PendingPromotion | PastPromotion:
    verdict = judge(event.content, review, limits)
    for record in history:
        if record.digest == verdict.digest:
            return record
    if verdict.review != event.review and (review.expected_revision or 0) != event.review_revision:
        raise ReviewConflict.of(event)
    revise(event, verdict, review.identity_id)
    return PendingPromotion(event, event.review_revision, verdict)
