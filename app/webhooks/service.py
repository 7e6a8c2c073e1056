"""Making, finding and deleting webhooks."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from app.accounts.models import Owner
from app.core.errors import Conflict, NotFound
from app.http.pagination import PageQuery, fetch_page
from app.webhooks import addresses, signing
from app.webhooks.models import Delivery, Webhook
from app.webhooks.schemas import WebhookIn

MAX_WEBHOOKS = 20
LOOK_UP_SECONDS = 10


class WebhookNotFound(NotFound):
    """No webhook has this id."""

    code = "webhook_not_found"


class TooManyWebhooks(Conflict):
    """The owner has as many webhooks as one may."""

    code = "webhook_limit"


def check_url(text: str, listed_hosts: Collection[str]) -> None:
    """It may wait for DNS, so call it outside any transaction. A listed host may be down."""
    url = addresses.parse_url(text)
    if not addresses.is_listed(url, listed_hosts):
        try:
            addresses.resolve(url, listed_hosts).result(LOOK_UP_SECONDS)
        except TimeoutError:
            raise addresses.UrlRefused(
                f"The look-up of the host {url.host!r} took too long. Check it, and try again."
            ) from None


def create(session: Session, owner_id: int, sent: WebhookIn) -> Webhook:
    session.execute(select(Owner.id).filter_by(id=owner_id).with_for_update(key_share=True))
    count = session.scalars(select(func.count()).where(Webhook.owner_id == owner_id)).one()
    if count >= MAX_WEBHOOKS:
        raise TooManyWebhooks(f"An owner has at most {MAX_WEBHOOKS} webhooks. Delete one first.")
    webhook = Webhook(
        owner_id=owner_id,
        url=sent.url,
        event_names=" ".join(dict.fromkeys(sent.events)),
        secret=signing.new_secret(),
    )
    session.add(webhook)
    session.flush()
    return webhook


def hold_webhooks(session: Session, *conditions: ColumnElement[bool]) -> Sequence[Webhook]:
    """Until the transaction ends they cannot be deleted, so deliveries can be added to them."""
    held = select(Webhook).where(*conditions).with_for_update(read=True, key_share=True)
    return session.scalars(held).all()


def get(session: Session, owner_id: int, webhook_id: int) -> Webhook:
    for webhook in hold_webhooks(session, Webhook.id == webhook_id, Webhook.owner_id == owner_id):
        return webhook
    raise _not_found(webhook_id)


def remove(session: Session, owner_id: int, webhook_id: int) -> None:
    """Its deliveries go with it, pending ones too."""
    removal = delete(Webhook).filter_by(id=webhook_id, owner_id=owner_id)
    if not session.connection().execute(removal).rowcount:
        raise _not_found(webhook_id)


def get_delivery(session: Session, webhook_id: int, delivery_id: int) -> Delivery:
    if delivery := session.get(Delivery, delivery_id):
        return delivery
    raise _not_found(webhook_id)


def page_of_webhooks(
    session: Session, owner_id: int, query: PageQuery
) -> tuple[Sequence[Webhook], str | None]:
    owned = select(Webhook).filter_by(owner_id=owner_id)
    return fetch_page(session, owned, Webhook.id, query, newest_first=True)


def page_of_deliveries(
    session: Session, webhook: Webhook, query: PageQuery
) -> tuple[Sequence[Delivery], str | None]:
    attempts = select(Delivery).filter_by(webhook_id=webhook.id)
    return fetch_page(session, attempts, Delivery.id, query, newest_first=True)


def _not_found(webhook_id: int) -> WebhookNotFound:
    return WebhookNotFound(f"No webhook has the id {webhook_id}. Check it in the list of webhooks.")
