"""Webhooks: URLs that Feedline calls when work ends."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from .connection import Connection
from .errors import Json
from .results import Result

WEBHOOKS = "/api/v1/webhooks"

Event = Literal["job.succeeded", "job.failed", "job.cancelled", "queue.completed"]


class Webhook(Result):
    id: int
    url: str
    events: list[Event]
    created_at: datetime


class NewWebhook(Webhook):
    secret: str

    def __repr__(self) -> str:
        """Without the secret, which would end up in logs."""
        return f"NewWebhook(id={self.id}, events={self.events!r})"


class Delivery(Result):
    """One attempt. All attempts at one event have the same `message_id`."""

    id: int
    message_id: str
    event: str
    body: Json
    attempt: int
    status: Literal["pending", "succeeded", "failed"]
    response_status: int | None
    error: str | None
    due_at: datetime
    finished_at: datetime | None
    retry_at: datetime | None


class WebhookCalls:
    connection: Connection

    def create_webhook(self, url: str, events: Event | Sequence[Event] | None = None) -> NewWebhook:
        """For these events, or else all. Its `secret` cannot be read again."""
        body: Json = {"url": url}
        if events is not None:
            body["events"] = [events] if isinstance(events, str) else list(events)
        return NewWebhook(self.connection.send("POST", WEBHOOKS, body))

    def webhooks(self) -> Iterator[Webhook]:
        """Newest first."""
        return map(Webhook, self.connection.pages(WEBHOOKS))

    def delete_webhook(self, webhook_id: int) -> None:
        """Its pending deliveries are not sent."""
        self.connection.send("DELETE", f"{WEBHOOKS}/{webhook_id:d}")

    def webhook_deliveries(
        self, webhook_id: int, *, limit: int | None = None
    ) -> Iterator[Delivery]:
        """The attempts, newest first."""
        path = f"{WEBHOOKS}/{webhook_id:d}/deliveries"
        return map(Delivery, self.connection.pages(path, {"limit": limit}))

    def test_webhook(self, webhook_id: int) -> Delivery:
        """Send the event `webhook.test`, once. It is still `pending` if no worker took it."""
        return Delivery(self.connection.send("POST", f"{WEBHOOKS}/{webhook_id:d}/test"))
