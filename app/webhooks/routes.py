import time

from app.accounts.service import Caller
from app.core.runtime import Runtime
from app.db.engine import Database
from app.http.capacity import out_of_turn
from app.http.pagination import Page, PageQuery
from app.http.routing import WRITERS, Reply, Router
from app.webhooks import events, service
from app.webhooks.addresses import UrlRefused
from app.webhooks.schemas import DeliveryOut, NewWebhook, WebhookIn, WebhookOut
from app.webhooks.service import TooManyWebhooks, WebhookNotFound

router = Router("webhooks")

WEBHOOKS = "/api/v1/webhooks"
WEBHOOK = f"{WEBHOOKS}/<id:webhook_id>"

TEST_WAIT_SECONDS = 15
LOOK_SECONDS = 0.1


@router.get(WEBHOOKS, scopes=WRITERS)
def list_webhooks(db: Database, caller: Caller, query: PageQuery) -> Page[WebhookOut]:
    """List the owner's webhooks, newest first."""
    with db.read() as session:
        found, cursor = service.page_of_webhooks(session, caller.owner_id, query)
        return Page[WebhookOut].model_validate({"data": found, "next_cursor": cursor})


@router.post(WEBHOOKS, statuses=[201], errors=[UrlRefused, TooManyWebhooks])
def create_webhook(runtime: Runtime, caller: Caller, body: WebhookIn) -> NewWebhook:
    """Have a URL called when work ends. Only this answer shows the secret."""
    with out_of_turn():
        service.check_url(body.url, runtime.settings.webhook_hosts)
    with runtime.db.write() as session:
        return NewWebhook.model_validate(service.create(session, caller.owner_id, body))


@router.get(WEBHOOK, scopes=WRITERS, errors=[WebhookNotFound])
def get_webhook(db: Database, caller: Caller, webhook_id: int) -> WebhookOut:
    """Get a webhook, without its secret."""
    with db.read() as session:
        return WebhookOut.model_validate(service.get(session, caller.owner_id, webhook_id))


@router.delete(WEBHOOK, errors=[WebhookNotFound])
def delete_webhook(db: Database, caller: Caller, webhook_id: int) -> None:
    """Delete a webhook and its deliveries. Pending ones are not sent."""
    with db.write() as session:
        service.remove(session, caller.owner_id, webhook_id)


@router.get(f"{WEBHOOK}/deliveries", scopes=WRITERS, errors=[WebhookNotFound])
def list_deliveries(
    db: Database, caller: Caller, webhook_id: int, query: PageQuery
) -> Page[DeliveryOut]:
    """List the attempts, newest first. One that is still to come is `pending`."""
    with db.read() as session:
        webhook = service.get(session, caller.owner_id, webhook_id)
        found, cursor = service.page_of_deliveries(session, webhook, query)
        return Page[DeliveryOut].model_validate({"data": found, "next_cursor": cursor})


@router.post(f"{WEBHOOK}/test", statuses=[200, 202], errors=[WebhookNotFound])
def send_test_event(db: Database, caller: Caller, webhook_id: int) -> Reply[DeliveryOut]:
    """Send the event `webhook.test`, once, and answer with how that went.

    A worker sends it, as it does any event. If none has within 15 seconds, the answer is 202.
    """
    with db.write() as session:
        webhook = service.get(session, caller.owner_id, webhook_id)
        delivery_id = events.publish_test(session, webhook)
    deadline = time.monotonic() + TEST_WAIT_SECONDS
    while True:
        with out_of_turn():
            time.sleep(LOOK_SECONDS)
        with db.read() as session:
            delivery = service.get_delivery(session, webhook_id, delivery_id)
        if delivery.finished_at or time.monotonic() > deadline:
            return Reply(DeliveryOut.model_validate(delivery), 200 if delivery.finished_at else 202)
