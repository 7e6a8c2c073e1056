"""Deleting datasets, projects and spans, on request and by age."""

import io

import pytest
from sqlalchemy import func, select, update

from app.annotations.models import Annotation
from app.core.runtime import Runtime
from app.db.purging import models_deleted_with
from app.db.tables import With
from app.jobs.models import Job
from app.traces.models import Span as StoredSpan
from feedline import Client, FeedlineError
from tasks import retention
from tests.support.api import ok, refused
from tests.support.feedback import QUEUES, Span, define, listed
from tests.support.workspace import Workspace

BULK = "/api/v1/spans/bulk"


def rows_left(stack, dataset_id):
    with stack.db.read() as session:
        counts = {
            model.__tablename__: session.scalar(
                select(func.count()).select_from(model).where(model.of_dataset(dataset_id))
            )
            for model in [*models_deleted_with(With.DATASET), Job]
        }
    return {name: count for name, count in counts.items() if count}


def names(api):
    return [one["name"] for one in ok(api.get(api.dataset.rpartition("/")[0]))["data"]]


def span_ids(api):
    return sorted(span["span_id"] for span in api.everything("/api/v1/spans"))


def test_a_dataset_goes_only_when_all_is_confirmed_and_leaves_its_neighbour_whole(stack, api):
    doomed = Workspace(api)
    neighbour, dataset_id = Workspace(api, beside=doomed), doomed.ids["dataset_id"]
    api.succeeded(api.send_file("anchor,positive\na,b\n", doomed.dataset, source="faq"))
    api.succeeded(api.post(f"{doomed.dataset}/audits", json={}))
    before = rows_left(stack, neighbour.ids["dataset_id"])

    def delete(path=doomed.dataset, **query):
        return api.delete(
            path, params={"confirm": doomed.secret} | query, headers={"Idempotency-Key": str(query)}
        )

    assert refused(delete()) == (409, "dataset_not_archived")
    assert refused(delete(if_empty=True)) == (409, "not_empty")
    assert refused(delete(api.dataset, confirm="Default")) == (409, "dataset_is_default")
    ok(api.post(f"{doomed.dataset}/archive"))
    assert refused(delete(confirm=neighbour.secret)) == (400, "invalid_request")
    assert refused(delete()) == (409, "has_versions")
    dry = api.succeeded(delete(delete_versions=True, dry_run=True))
    job = api.succeeded(delete(delete_versions=True))

    expected = {"datasets": 1, "pairs": 3, "passages": 0, "retrieval_events": 1, "versions": 1}
    assert dry["counts"] == job["counts"] == expected
    assert ok(delete(delete_versions=True))["id"] == job["id"]  # a repeat
    assert refused(api.get(doomed.dataset)) == (404, "not_found")
    assert rows_left(stack, dataset_id) == {"jobs": 2}
    assert rows_left(stack, neighbour.ids["dataset_id"]) == before

    whole = {"confirm": doomed.ids["slug"], "delete_versions": True}
    assert api.succeeded(api.delete(doomed.project, params=whole))["counts"]["datasets"] == 2
    assert rows_left(stack, neighbour.ids["dataset_id"]) == {}
    ok(api.post("/api/v1/projects", json={"slug": doomed.ids["slug"]}), 201)
    assert ok(api.get(f"{doomed.project}/uploads"))["data"] == []


def test_a_deletion_that_is_killed_finishes_by_itself_and_frees_its_files(new_stack):
    stack = new_stack(lease_seconds=3, api_processes=1)
    stack.run("migrate")
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api, worker = stack.client(), stack.start("worker", "--queue", "bulk")
    dataset, pairs = api.new_dataset("big"), 30_000
    rows = "".join(f"question {n},answer {n}\n" for n in range(pairs))
    api.succeeded(api.send_file(f"anchor,positive\n{rows}", dataset, tag="all"))
    api.succeeded(api.post(f"{dataset}/versions", json={}))
    ok(api.post(f"{dataset}/archive"))
    job = ok(api.delete(dataset, params={"confirm": "big", "delete_versions": True}))

    with stack.db.read() as session:
        while not session.scalar(select(Job.done > 1).filter_by(id=job["id"])):
            pass
    with stack.db.write() as session:  # holds the job between two steps
        held = session.get(Job, job["id"], with_for_update=True)
        stack.kill(worker)
    assert 0 < held.counts["pairs"] < pairs
    assert refused(api.post(f"/api/v1/jobs/{job['id']}/cancel")) == (409, "job_not_cancellable")
    assert refused(api.post(f"{dataset}/unarchive"))[0] == 404
    api.new_dataset("big")
    stack.start("worker", "--queue", "bulk")

    assert api.succeeded(job)["counts"]["pairs"] == pairs
    assert rows_left(stack, job["dataset_id"]) == {"jobs": 1}
    assert list(stack.runtime.storage.folder.glob("*/*")) == []


def test_a_failed_first_import_leaves_no_dataset_and_a_later_one_leaves_it_be(stack, api):
    bad, good = b"neither,nor,this,that\n1,2,3,4\n", b"anchor,positive\nq,p\n"
    assert names(api) == ["Default"]
    with Client(stack.url, api.key) as client:
        target = client.dataset("faq")
        job = target.import_file(io.BytesIO(bad)).wait(check=False)
        assert (job.refresh().status, names(api)) == ("failed", ["Default"])
        target.import_file(io.BytesIO(good)).wait()
        with pytest.raises(FeedlineError):
            target.import_file(io.BytesIO(bad)).wait()
        assert names(api) == ["Default", "faq"]
        with pytest.raises(FeedlineError):
            client.dataset("faq", project="typo").import_file(
                io.BytesIO(good), encoding="none"
            ).wait()
        assert [project.slug for project in client.projects()] == ["default"]


def test_matching_spans_go_with_what_hangs_on_them(api):
    define(api, "rating")
    old, kept = Span(api, "t", "old").send(model="m1"), Span(api, "t", "kept").send(model="m2")
    many = [{"kind": "other", "model": "m1"} for _ in range(450)]
    ok(api.post("/api/v1/spans", json={"items": many}))
    for span in (old, kept):
        api.succeeded(span.annotate(rating=3))
        ok(span.evaluate())
    request = {"filter": {"model": "m1"}, "action": "delete"}

    assert refused(api.post(BULK, json=request | {"filter": {}})) == (400, "invalid_request")
    miscounted = api.ended(api.post(BULK, json=request | {"expected_count": 450}))
    assert miscounted["error"]["details"] == [{"count": 451}]
    dry = api.succeeded(api.post(BULK, json=request | {"dry_run": True}))
    job = api.succeeded(api.post(BULK, json=request | {"expected_count": 451}))

    assert dry["counts"] == job["counts"] == {"spans": 451, "annotations": 1, "evaluations": 1}
    assert (span_ids(api), kept.values()) == (["kept"], {("rating", None): 3})
    summary = ok(api.get("/api/v1/annotations/summary"))
    assert (summary["keys"][0]["count"], summary["evaluators"][0]["evaluations"]) == (1, 1)


def test_later_spans_stay_and_queued_annotations_do_not_come_back(new_stack):
    stack = new_stack(api_processes=1)
    stack.run("migrate")
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    define(api, "rating")
    queued = ok(
        Span(api, "t", "early").send().annotate(rating=1, headers={"Prefer": "respond-async"})
    )
    job = ok(api.post(BULK, json={"filter": {}, "all": True, "action": "delete"}))
    Span(api, "t", "late").send()
    stack.start("worker", "--queue", "bulk")
    api.succeeded(job)
    stack.start("worker", "--queue", "feedback")
    assert api.succeeded(queued)["counts"]["rejected"] == 1
    assert (span_ids(api), listed(api)["data"]) == (["late"], [])


def test_old_spans_go_unless_someone_annotated_or_queued_them(stack, api):
    define(api, "rating")
    _, rated, queued = (Span(api, name, name).send() for name in ("plain", "rated", "queued"))
    for span in (rated, Span(api, "never", "came")):
        api.succeeded(span.annotate(rating=2))
    queue_id = ok(api.post(QUEUES, json={"display_name": "q"}))["_id"]
    ok(api.post(f"{QUEUES}/{queue_id}/items", json={"items": [queued.ids]}))
    with stack.db.write() as session:
        owner_id = session.scalar(
            select(Job.owner_id).order_by(Job.id.desc()).filter_by(kind="annotation").limit(1)
        )
        session.execute(update(StoredSpan).filter_by(owner_id=owner_id).values(created_at=1))
        session.execute(update(Annotation).filter_by(owner_id=owner_id).values(occurred_at=1))
    Span(api, "new", "new").send()
    duties = retention.forget_old_spans, retention.forget_old_pending_annotations

    assert [duty(stack.runtime) for duty in duties] == [0, 0]
    keeping = Runtime(stack.runtime.settings.model_copy(update={"keep_span_days": 20_000}))
    assert [duty(keeping) for duty in duties] == [1, 1]
    keeping.db.close()
    assert span_ids(api) == ["new", "queued", "rated"]
    assert [one["span_id"] for one in listed(api)["data"]] == ["rated"]


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_command_asks_first(stack, api):
    dataset = api.new_dataset("faq")
    Span(api).send(user_id="ana")
    declined = stack.run("delete", "dataset", "faq", "--archive", api=api, input="n\n")
    assert (declined.returncode, ok(api.get(dataset))["archived_at"]) == (1, None)
    assert stack.run("delete", "dataset", "faq", "--archive", "--yes", api=api).returncode == 0
    assert names(api) == ["Default"]
    erased = stack.run("erase", "ana", api=api, input="y\n")
    assert ("This takes: 1 span," in erased.stderr, erased.returncode) == (True, 0)
    assert span_ids(api) == []
    Span(api).send(model="m")
    assert stack.run("delete", "spans", "--model", "m", api=api, input="y\n").returncode == 0
    assert span_ids(api) == []
