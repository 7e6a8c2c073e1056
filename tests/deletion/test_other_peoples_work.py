"""A deletion or an erasure that meets work which is not its own."""

import gzip
import io

import pytest
from sqlalchemy import select

from app.jobs.models import Job
from feedline import Client, FeedlineError
from tests.deletion.test_erasure import (
    ANA,
    ERASURES,
    HER_WORDS,
    anchors,
    erase,
    places_of_hers,
    promote,
    search,
    span_ids,
)
from tests.support.api import ok, refused
from tests.support.feedback import BATCHES, Span, as_lines, define, item, listed


def ratings(count):
    """With a note of hers near each end."""
    his = [item(4, "t", "s", identity_id=f"u{n}") for n in range(count)]
    hers = item(HER_WORDS, "t", "s", "note", identity_id=ANA)
    return as_lines([hers, *his, hers]).encode()


def hold_once(stack, job, condition, action):
    """Runs `action` between two of the job's steps, or after its end if that comes first."""
    with stack.db.read() as session:
        reached = select(condition | Job.finished_at.is_not(None)).filter_by(id=job["id"])
        while not session.scalar(reached):
            pass
    with stack.db.write() as session:
        session.get(Job, job["id"], with_for_update=True)
        action()


def test_a_killed_erasure_leaves_others_all_of_a_begun_batch_and_of_a_damaged_one(new_stack):
    stack = new_stack(lease_seconds=3, api_processes=1)
    stack.run("migrate")
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    bulk, feedback = (stack.start("worker", "--queue", queue) for queue in ("bulk", "feedback"))
    define(api, "rating", "note")
    Span(api, "t-her").send(user_id=ANA, input=HER_WORDS)
    begun = ok(api.post(BATCHES, content=ratings(7000)))
    hold_once(stack, begun, Job.checkpoint > 0, lambda: stack.kill(feedback))
    rows = "".join(f"t,cut,rating,4,u{n}\n" for n in range(9000))
    table = f"trace_id,span_id,key,value,identity_id\nt,cut,note,{HER_WORDS},{ANA}\n{rows}"
    damaged = ok(api.post(BATCHES, content=gzip.compress(table.encode())[:-8]))

    erasure = ok(api.post(ERASURES, json={"identity_id": ANA}))
    hold_once(stack, erasure, Job.checkpoint > 0, lambda: stack.kill(bulk))
    stack.start("worker", "--queue", "bulk")
    assert api.succeeded(erasure)["counts"]["spans"] == 1
    stack.start("worker", "--queue", "feedback")

    api.succeeded(begun)
    cut = api.ended(damaged)
    assert (cut["error"]["error"], cut["counts"]["rejected"]) == ("malformed_file", 1)
    assert listed(api)["total_count"] == 7000 + cut["counts"]["rows"] - 1 > 7000
    assert places_of_hers(stack) == []


def test_of_two_promotions_under_one_event_id_only_hers_is_emptied(stack, api):
    events, jobs = f"{api.dataset}/retrieval-events", {}
    for user in ("bo", ANA, "cy"):
        api.delete(f"{events}/reused")
        ok(api.post(events, json=search("reused", "q", metadata={"user_id": user})))
        ok(api.put(f"{events}/reused/review", json={"judgments": [], "missing_positives": [user]}))
        jobs[user] = api.succeeded(api.post(f"{events}/reused/promote"))["id"]

    erase(api)

    with stack.db.read() as session:
        assert [user for user, job in jobs.items() if not session.get(Job, job).params] == [ANA]


def test_a_failed_first_import_leaves_what_else_was_put_in_its_project(stack, api):
    bad = b"neither,nor,this,that\n1,2,3,4\n"
    with Client(stack.url, api.key) as client:
        uploaded, shared = (client.dataset("faq", project=slug) for slug in ("uploaded", "shared"))
        upload = uploaded.upload(io.BytesIO(bad))
        jobs = uploaded.import_file(upload), shared.import_file(io.BytesIO(bad))
        colleagues = client.dataset("theirs", project="shared").create()
        for job in jobs:
            with pytest.raises(FeedlineError):
                job.wait()

        assert [one.id for one in uploaded.uploads()] == [upload.id]
        assert client.dataset("theirs", project="shared").info().id == colleagues.id


def test_a_corpus_keeps_a_dataset_from_being_empty_and_goes_with_it(api):
    doomed = api.new_dataset("doomed")
    for dataset in (doomed, api.dataset):
        api.succeeded(api.send_file('{"text": "one"}\n{"text": "two"}\n', dataset, into="corpus"))
    asked = {"confirm": "doomed"}
    assert refused(api.delete(doomed, params=asked | {"if_empty": True})) == (409, "not_empty")
    ok(api.post(f"{doomed}/archive"))
    assert api.succeeded(api.delete(doomed, params=asked))["counts"]["passages"] == 2
    assert len(api.everything(f"{api.dataset}/corpus")) == 2


def test_a_trace_that_was_deleted_and_sent_again_as_his_is_no_longer_hers(api):
    for trace_id in ("stored", "gone"):
        Span(api, trace_id, trace_id).send(user_id=ANA)
        ok(api.delete(f"/api/v1/traces/{trace_id}"))
        Span(api, trace_id, trace_id).send(user_id="bo")
        promote(api, search(trace_id, trace_id, trace_id=trace_id))
    ok(api.delete("/api/v1/traces/gone"))

    erase(api)
    assert (span_ids(api), anchors(api)) == (["stored"], ["gone", "stored"])
    erase(api, "bo")
    assert (span_ids(api), anchors(api)) == ([], [])
