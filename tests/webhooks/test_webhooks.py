import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from app.webhooks.service import MAX_WEBHOOKS
from feedline import Client, FeedlineError
from tests.support.api import ok, refused
from tests.support.feedback import DEFINITIONS, QUEUES, Span
from tests.support.receiver import WEBHOOKS, Receiver
from tests.support.servers import eventually

FILE = "anchor,positive\nq,p\n"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def deliveries(api, webhook):
    return api.everything(f"{webhook['path']}/deliveries")


def test_the_standard_library_verifies_the_end_of_an_import(stack, api, receiver):
    receiver.url += "?token=hidden-token"
    webhook = receiver.subscribe(api)
    job = api.succeeded(api.send_file(FILE))
    [call] = receiver.wait_for(1)

    event = Webhook(webhook["secret"]).verify(call.body, call.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(webhook["secret"]).verify(call.body + b" ", call.headers)
    assert (event["type"], event["timestamp"]) == ("job.succeeded", job["finished_at"])
    same = event["data"].keys() - {"result"}
    assert {name: event["data"][name] for name in same} == {name: job[name] for name in same}
    assert event["data"]["counts"]["created"] == 1
    assert call.headers["content-type"] == "application/json"

    eventually(lambda: deliveries(api, webhook)[0]["status"] == "succeeded")
    [attempt] = deliveries(api, webhook)
    assert (attempt["message_id"], attempt["body"]) == (call.headers["webhook-id"], event)
    assert (attempt["attempt"], attempt["response_status"]) == (1, 204)
    shown = api.get(WEBHOOKS).text + api.get(webhook["path"]).text + stack.log.read_text()
    assert webhook["secret"][6:] not in shown
    assert "hidden-token" not in stack.log.read_text()


def test_a_webhook_gets_only_its_owners_chosen_events_and_nobodys_words(stack, api, receiver):
    everything, failures = receiver.subscribe(api), receiver.subscribe(api, "job.failed")
    stranger = stack.client()
    theirs = receiver.subscribe(stranger)
    failed = api.ended(
        api.send_file("private-one,private-two,private-3,x\na,b,c,d\n", format="csv")
    )
    assert "private-one" in failed["error"]["message"]
    api.succeeded(api.send_file(FILE, dry_run=True, tag="private", filename="private.csv"))
    ok(api.post(DEFINITIONS, json={"key": "fix", "title": "Fix", "type": "correction"}))
    api.succeeded(Span(api).send().annotate(fix="private"))

    dry_run, failure = (one["body"] for one in deliveries(api, everything))
    assert dry_run["data"]["result"]["dry_run"] is True
    assert failure["data"]["error"] == {"error": failed["error"]["error"]}
    assert [one["body"] for one in deliveries(api, failures)] == [failure]
    assert deliveries(stranger, theirs) == []
    assert b"private" not in b"".join(call.body for call in receiver.wait_for(3))


def test_a_queue_tells_each_time_that_it_is_completed(api, receiver):
    webhook = receiver.subscribe(api, "queue.completed")
    queue_id = ok(api.post(QUEUES, json={"display_name": "About user-7"}))["_id"]
    items = f"{QUEUES}/{queue_id}/items"

    def add(*trace_ids):
        spans = [Span(api, trace_id).send().ids for trace_id in trace_ids]
        return ok(api.post(items, json={"items": spans}))

    def finish(item):
        ok(api.post(f"{items}/{item['_id']}/done", json={"identity_id": "ana"}))
        return len(deliveries(api, webhook))

    assert [finish(item) for item in add("a", "b")] == [0, 1]
    assert [finish(item) for item in add("c") * 2] == [2, 2]
    event = receiver.wait_for(2)[0].event
    assert (event["type"], event["data"]) == ("queue.completed", {"id": int(queue_id)})

    add("d", "e")
    for trace_id, told in [("d", 2), ("e", 3), ("a", 3)]:
        ok(api.delete(f"/api/v1/traces/{trace_id}"), 204)
        assert len(deliveries(api, webhook)) == told


def test_loopback_is_refused_in_every_spelling_but_the_listed_one(api, receiver):
    for host in ("2130706433", "0x7f.1", "127.1", "0177.0.0.1", "[::ffff:127.0.0.1]"):
        answer = api.post(WEBHOOKS, json={"url": receiver.url.replace("127.0.0.1", host)})
        assert refused(answer) == (400, "webhook_url_refused"), host
    for events in ([], ["job.ended"], ["webhook.test"]):
        answer = api.post(WEBHOOKS, json={"url": receiver.url, "events": events})
        assert refused(answer) == (400, "invalid_request")
    assert api.everything(WEBHOOKS) == []


def test_deleting_a_webhook_frees_its_place(api, receiver):
    first, *_ = [receiver.subscribe(api) for _ in range(MAX_WEBHOOKS)]
    assert refused(api.post(WEBHOOKS, json={"url": receiver.url})) == (409, "webhook_limit")
    ok(api.post(f"{first['path']}/test"), 200)
    ok(api.delete(first["path"]), 204)
    assert refused(api.delete(first["path"])) == (404, "webhook_not_found")
    receiver.subscribe(api)


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_client_and_the_command(stack, api, receiver):
    made = stack.run("webhooks", "create", receiver.url, "--event", "job.failed", api=api)
    with Client(stack.url, api.key) as client:
        [webhook] = client.webhooks()
        assert webhook.events == ["job.failed"]
        assert client.test_webhook(webhook.id).status == "succeeded"
        [call] = receiver.calls
        assert (
            Webhook(made.stdout.strip()).verify(call.body, call.headers)["type"] == "webhook.test"
        )

        receiver.answers.append(500)
        tested = stack.run("webhooks", "test", webhook.id, api=api)
        assert tested.returncode == 1 and "answered 500" in tested.stderr
        attempts = list(client.webhook_deliveries(webhook.id))
        assert [(one.status, one.retry_at) for one in attempts] == [
            ("failed", None),
            ("succeeded", None),
        ]
        assert "answered 500" in stack.run("webhooks", "deliveries", webhook.id, api=api).stdout
        assert json.loads(stack.run("webhooks", "list", "--json", api=api).stdout) == [webhook.json]
        assert stack.run("webhooks", "delete", webhook.id, "--yes", api=api).returncode == 0
        with pytest.raises(FeedlineError, match="No webhook"):
            client.delete_webhook(webhook.id)
        new = client.create_webhook(receiver.url, "queue.completed")
        assert new.secret not in repr(new)
