"""No delivery is lost, sent twice without need, or held up by another."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update
from standardwebhooks import Webhook

from app.accounts.service import ensure_owner
from app.db.dialect import Now
from app.db.migrations.schema import migrate
from app.webhooks import events, outbox, service
from app.webhooks.models import Delivery
from app.webhooks.outbox import MAX_SENDING_TO_ONE, Outcome
from app.webhooks.schemas import WebhookIn
from tests.support.api import ok
from tests.support.receiver import Receiver, hang, shared_receiver
from tests.support.servers import eventually
from workers.cleanup import forget_temporary_rows

FILE = "anchor,positive\nq,p\n"


def test_deliveries_arrive_after_every_process_was_killed(new_stack):
    """One was being sent, and one was recorded by an API while no worker ran."""
    stack = new_stack(api_processes=1, lease_seconds=4, webhook_timeout_seconds=3).serve()
    api = stack.client()
    with Receiver(hang) as receiver:
        webhook = receiver.subscribe(api)
        done = api.succeeded(api.send_file(FILE))
        [cut_off] = receiver.wait_for(1)
        stack.kill()

        stack.start("api", "--port", stack.port)
        stack.wait_until()
        cancelled = ok(api.send_file(FILE))
        ok(api.post(f"/api/v1/jobs/{cancelled['id']}/cancel"))
        stack.kill()
        assert len(receiver.calls) == 1

        stack.start("worker", "--queue", "feedback")
        _, *calls = receiver.wait_for(3)
    verify = Webhook(webhook["secret"]).verify
    by_type = {verify(call.body, call.headers)["type"]: call for call in calls}
    assert by_type["job.cancelled"].event["data"]["id"] == cancelled["id"]
    again = by_type["job.succeeded"]
    assert again.event["data"]["id"] == done["id"]
    assert (again.headers["webhook-id"], again.body) == (
        cut_off.headers["webhook-id"],
        cut_off.body,
    )


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_command_that_starts_its_own_server_delivers_before_it_ends(new_stack):
    stack = new_stack()
    (stack.folder / "pairs.csv").write_text(FILE)
    with Receiver() as receiver:
        assert stack.run("webhooks", "create", receiver.url).returncode == 0
        assert stack.run("import", "pairs.csv").returncode == 0
        assert [call.event["type"] for call in receiver.calls] == ["job.succeeded"]
    assert [one.status for one in stored(stack.db)] == ["succeeded"]


def test_a_hanging_receiver_holds_up_nothing_and_a_failing_one_is_tried_again(api):
    jobs = MAX_SENDING_TO_ONE + 1
    with Receiver(*[hang] * jobs) as slow, Receiver(503) as failing:
        stuck, webhook = slow.subscribe(api), failing.subscribe(api)
        for _ in range(jobs):
            api.succeeded(api.send_file(FILE))
        failing.wait_for(jobs)
        assert "succeeded" not in {
            o["status"] for o in api.everything(f"{stuck['path']}/deliveries")
        }
        slow.released.set()
        first, *_ = failing.wait_for(jobs + 1)
        assert [call.body for call in failing.calls].count(first.body) == 2
        assert len({call.headers["webhook-id"] for call in failing.calls}) == jobs

        def attempts():
            listed = api.everything(f"{webhook['path']}/deliveries")
            own = [one for one in listed if one["message_id"] == first.headers["webhook-id"]]
            return [(one["attempt"], one["response_status"]) for one in own]

        eventually(lambda: attempts() == [(2, 204), (1, 503)])
        for one in (stuck, webhook):
            ok(api.delete(one["path"]))


@pytest.fixture
def idle(new_stack):
    """An install in which nothing runs, so the test is the only sender."""
    stack = new_stack()
    migrate(stack.db)
    return stack


def queue_up(db, count, owner="ana"):
    with db.write() as session:
        owner_id = ensure_owner(session, owner).id
        webhook = service.create(session, owner_id, WebhookIn(url=shared_receiver().url))
        for number in range(count):
            events.publish(session, owner_id, "queue.completed", webhook.created_at, {"id": number})
    return webhook


def stored(db):
    with db.read() as session:
        return session.scalars(select(Delivery).order_by(Delivery.id)).all()


def change_all(db, *conditions, **values):
    with db.write() as session:
        session.execute(update(Delivery).where(*conditions).values(**values))


def finish(db, claim, status):
    with db.write() as session:
        outbox.finish(session, claim.delivery, Outcome(status, None if status < 300 else "no"))


def test_retries_last_a_day_under_one_id(idle):
    queue_up(idle.db, 1)
    waits = []
    while claims := outbox.claim(idle.db, Counter(), 600):
        for _ in range(2):  # as by a sender whose lease ran out, and the one that took over
            finish(idle.db, claims[0], 500)
        *_, failed = (one for one in stored(idle.db) if one.finished_at)
        if failed.retry_at:
            waits.append(failed.retry_at - failed.finished_at)
        if len(waits) > 2:
            assert outbox.claim(idle.db, Counter(), 600) == []
        change_all(idle.db, due_at=Now(-1))
    assert waits == sorted(waits) and waits[0] < timedelta(seconds=10)
    assert timedelta(days=1) <= sum(waits, timedelta()) < timedelta(hours=25)
    assert [one.attempt for one in stored(idle.db)] == list(range(1, len(waits) + 2))
    assert len({(one.message_id, one.body, one.status) for one in stored(idle.db)}) == 1


def test_senders_that_race_take_each_delivery_once(idle):
    queue_up(idle.db, 40)

    def drain(_):
        taken = []
        while claims := outbox.claim(idle.db, Counter(), 600):
            taken += [claim.delivery.id for claim in claims]
        return taken

    with ThreadPoolExecutor(4) as senders:
        taken = [one for ids in senders.map(drain, range(4)) for one in ids]
    assert sorted(taken) == [one.id for one in stored(idle.db)]


def test_a_backlog_leaves_room_for_other_webhooks(idle):
    busy, other = queue_up(idle.db, 20), queue_up(idle.db, 1, "bo")
    claims = outbox.claim(idle.db, Counter({busy.id: MAX_SENDING_TO_ONE - 1}), 600)
    assert [claim.webhook.id for claim in claims] == [busy.id, other.id]
    with idle.db.write() as session:
        service.remove(session, busy.owner_id, busy.id)
    finish(idle.db, claims[0], 500)
    assert [one.webhook_id for one in stored(idle.db)] == [other.id]


def test_clean_up_takes_old_attempts_and_never_a_pending_one(idle):
    queue_up(idle.db, 2)
    finish(idle.db, outbox.claim(idle.db, Counter(), 600)[0], 204)
    assert forget_temporary_rows(idle.runtime) == 0
    long_ago = Now(-timedelta(days=8).total_seconds())
    change_all(idle.db, due_at=long_ago)
    change_all(idle.db, Delivery.finished_at.is_not(None), finished_at=long_ago)
    forget_temporary_rows(idle.runtime)
    assert [one.status for one in stored(idle.db)] == ["pending"]
