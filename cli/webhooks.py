"""`feedline webhooks`: URLs that Feedline calls when work ends."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.connecting import connect
from cli.terminal import AsJson, CommandFailed, say, say_json, say_table, tell
from feedline.webhooks import Delivery

commands = typer.Typer(help="Tell other systems when work ends.", no_args_is_help=True)

WebhookId = Annotated[int, typer.Argument(metavar="ID", min=1, help="The webhook's id.")]


class EventName(StrEnum):
    JOB_SUCCEEDED = "job.succeeded"
    JOB_FAILED = "job.failed"
    JOB_CANCELLED = "job.cancelled"
    QUEUE_COMPLETED = "queue.completed"


@commands.command()
def create(
    url: Annotated[str, typer.Argument(help="Where to post the events.")],
    event: Annotated[
        list[EventName] | None, typer.Option(help="One to send; else all. Can be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a webhook, and print its secret. It cannot be shown again."""
    with connect() as client:
        webhook = client.create_webhook(url, [one.value for one in event or ()] or None)
        if as_json:
            say_json(webhook.json)
        else:
            say(webhook.secret)
            tell(f"Made webhook {webhook.id}. Try it with: feedline webhooks test {webhook.id}")


@commands.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """List the webhooks, newest first."""
    with connect() as client:
        found = list(client.webhooks())
    if as_json:
        say_json([webhook.json for webhook in found])
    elif found:
        say_table(("id", "url", "events"), ([w.id, w.url, ", ".join(w.events)] for w in found))
    else:
        tell("There are no webhooks. `feedline webhooks create URL` makes one.")


@commands.command()
def deliveries(
    webhook_id: WebhookId,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a webhook's attempts, newest first."""
    with connect() as client:
        found = list(client.webhook_deliveries(webhook_id, limit=limit))
    if as_json:
        say_json([delivery.json for delivery in found])
    elif found:
        say_table(("due", "event", "about", "attempt", "status", "answer"), map(_row, found))
    else:
        tell(f"It has no deliveries. `feedline webhooks test {webhook_id}` sends one.")


@commands.command()
def test(webhook_id: WebhookId, as_json: AsJson = False) -> None:
    """Send a test event, and fail unless the receiver takes it."""
    with connect() as client:
        delivery = client.test_webhook(webhook_id)
    if as_json:
        say_json(delivery.json)
    if delivery.status != "succeeded":
        raise CommandFailed(
            delivery.error or "The event is not sent yet. Check that `feedline worker` is running."
        )
    if not as_json:
        say(f"Delivered. The receiver answered {delivery.response_status}.")


@commands.command()
def delete(
    webhook_id: WebhookId,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a webhook and its deliveries. Pending ones are not sent."""
    if not yes:
        typer.confirm(f"Delete webhook {webhook_id} and its deliveries?", abort=True, err=True)
    with connect() as client:
        client.delete_webhook(webhook_id)
    say(f"Webhook {webhook_id} is deleted.")


def _row(delivery: Delivery) -> list[object]:
    return [
        f"{delivery.due_at:%Y-%m-%dT%H:%M:%SZ}",
        delivery.event,
        f"{delivery.event.partition('.')[0]} {delivery.body['data']['id']}",
        delivery.attempt,
        delivery.status,
        delivery.error or delivery.response_status,
    ]
