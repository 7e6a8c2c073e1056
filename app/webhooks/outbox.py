"""Claiming due deliveries by a lease, and recording how each went."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from app.db import dialect
from app.db.dialect import Now
from app.db.engine import Database
from app.webhooks.events import TEST_EVENT
from app.webhooks.models import Delivery, DeliveryStatus, Webhook
from app.webhooks.service import hold_webhooks

# Counted in attempts and not by the clock, so time in which Feedline is down uses none of them.
RETRY_DELAYS = [
    *(timedelta(seconds=seconds) for seconds in (5, 30)),
    *(timedelta(minutes=minutes) for minutes in (2, 10, 30)),
    *(timedelta(hours=hours) for hours in (1, 2, 4, 8, 9)),
]
# What one process sends at once. An owner's webhooks together can fill only a small part of it.
MAX_SENDING = 500
MAX_SENDING_TO_ONE = 4

_IS_DUE = (
    Delivery.finished_at.is_(None),
    Delivery.due_at <= Now(),
    or_(Delivery.lease_until.is_(None), Delivery.lease_until < Now()),
)
_OLDEST_DUE = select(Delivery.id).where(*_IS_DUE).order_by(Delivery.due_at)
_WEBHOOKS_WITH_DUE = select(Webhook.id).where(
    _OLDEST_DUE.where(Delivery.webhook_id == Webhook.id).limit(1).scalar_subquery().is_not(None)
)


class Claim(NamedTuple):
    delivery: Delivery
    webhook: Webhook


class Outcome(NamedTuple):
    response_status: int | None
    error: str | None  # none if the receiver took it


def claim(db: Database, sending: Counter[int], lease: float) -> list[Claim]:
    """`sending` counts what this process has under way, by webhook id."""
    with db.read() as session:
        ids = _next_ids(session, sending)
    if not ids:
        return []
    with db.write() as session:
        free = select(Delivery.id).where(Delivery.id.in_(ids), *_IS_DUE)
        ids = session.scalars(free.with_for_update(skip_locked=True)).all()
        session.execute(update(Delivery).where(Delivery.id.in_(ids)).values(lease_until=Now(lease)))
        taken = select(Delivery, Webhook).join(Webhook).where(Delivery.id.in_(ids))
        return [Claim(*row) for row in session.execute(taken.order_by(Delivery.id))]


def finish(session: Session, claimed: Delivery, outcome: Outcome) -> None:
    """If a lease ran out and two processes made the attempt, the first to finish counts."""
    # Before the delivery, or this could deadlock with a delete.
    hold_webhooks(session, Webhook.id == claimed.webhook_id)
    pending = select(Delivery).filter_by(id=claimed.id, finished_at=None)
    delivery = session.scalar(pending.with_for_update())
    if delivery is None:
        return
    delivery.finished_at = now = dialect.now(session)
    delivery.status = DeliveryStatus.FAILED if outcome.error else DeliveryStatus.SUCCEEDED
    delivery.response_status, delivery.error = outcome
    delivery.lease_until = None
    if outcome.error and delivery.event != TEST_EVENT and delivery.attempt <= len(RETRY_DELAYS):
        delivery.retry_at = now + RETRY_DELAYS[delivery.attempt - 1]
        retry = Delivery(
            webhook_id=delivery.webhook_id,
            message_id=delivery.message_id,
            event=delivery.event,
            body=delivery.body,
            attempt=delivery.attempt + 1,
            due_at=delivery.retry_at,
        )
        session.add(retry)


def _next_ids(session: Session, sending: Counter[int]) -> Sequence[int]:
    """Webhooks take turns: each one's oldest goes before any one's second.

    Only the head of a backlog is read, so a long one costs no more than a short one.
    """
    turns: list[tuple[int, int]] = []
    for webhook_id in session.scalars(_WEBHOOKS_WITH_DUE).all():
        if (room := MAX_SENDING_TO_ONE - sending[webhook_id]) > 0:
            head = _OLDEST_DUE.where(Delivery.webhook_id == webhook_id).limit(room)
            turns += enumerate(session.scalars(head), sending[webhook_id])
    return [delivery_id for _, delivery_id in sorted(turns)[: MAX_SENDING - sending.total()]]
