"""Records events as deliveries, in the transaction that causes them: a transactional outbox.

A body holds Feedline's own ids, numbers, times and codes, and no text that anyone sent. So there
is nothing in one for an erasure to find.
"""

import secrets
from datetime import datetime

import orjson
from sqlalchemy import insert
from sqlalchemy.orm import Session

from app.db import dialect
from app.db.tables import Json
from app.jobs.models import Job
from app.jobs.queue import on_bulk_end
from app.webhooks.models import Delivery, Webhook
from app.webhooks.service import hold_webhooks

TEST_EVENT = "webhook.test"

_JOB_FIELDS = (
    *("id", "kind", "status", "attempts", "dataset_id", "counts"),
    *("created_at", "started_at", "finished_at"),
)


@on_bulk_end
def job_ended(session: Session, job: Job) -> None:
    # A result's texts and an error's message can quote the owner's data.
    result = job.result or {}
    numbers = {name: one for name, one in result.items() if isinstance(one, int | float)}
    data = {name: getattr(job, name) for name in _JOB_FIELDS} | {
        "project": job.project_slug,
        "result": numbers,
        "error": job.error and {"error": job.error["error"]},
    }
    assert job.finished_at is not None
    publish(session, job.owner_id, f"job.{job.status}", job.finished_at, data)


def publish(session: Session, owner_id: int, event: str, at: datetime, data: Json) -> None:
    """To each of the owner's webhooks that asks for this event."""
    for webhook in hold_webhooks(session, Webhook.owner_id == owner_id):
        if event in webhook.events:
            _record(session, webhook, event, at, data)


def publish_test(session: Session, webhook: Webhook) -> int:
    """Returns the delivery's id."""
    return _record(session, webhook, TEST_EVENT, dialect.now(session), {"id": webhook.id})


def _record(session: Session, webhook: Webhook, event: str, at: datetime, data: Json) -> int:
    body = orjson.dumps({"type": event, "timestamp": at, "data": data}, option=orjson.OPT_UTC_Z)
    delivery = insert(Delivery).values(
        webhook_id=webhook.id,
        message_id=f"msg_{secrets.token_hex(16)}",
        event=event,
        body=body.decode(),
    )
    return session.scalars(delivery.returning(Delivery.id)).one()
