from datetime import datetime
from typing import Literal, get_args

from pydantic import Field, Json

from app.core.schemas import Input, Output
from app.db import tables
from app.webhooks.models import DeliveryStatus

Event = Literal["job.succeeded", "job.failed", "job.cancelled", "queue.completed"]


class WebhookIn(Input):
    url: str = Field(max_length=2000, description="An `https://` or `http://` URL.")
    events: list[Event] = Field(
        list(get_args(Event)), min_length=1, max_length=20, description="All, unless given."
    )


class WebhookOut(Output):
    id: int
    url: str
    events: list[Event]
    created_at: datetime


class NewWebhook(WebhookOut):
    secret: str = Field(description="It verifies deliveries, and cannot be shown again.")


class DeliveryOut(Output):
    id: int
    message_id: str = Field(description="The header `webhook-id`, the same at every attempt.")
    event: str
    body: Json[tables.Json]
    attempt: int = Field(description="From 1.")
    status: DeliveryStatus
    response_status: int | None = Field(description="The receiver's HTTP status, if it answered.")
    error: str | None = Field(description="Why the attempt failed, for people.")
    due_at: datetime
    finished_at: datetime | None
    retry_at: datetime | None = Field(description="When the next attempt is due, if one follows.")
