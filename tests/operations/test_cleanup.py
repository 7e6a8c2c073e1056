"""Time passes here by making rows and files older."""

import os
import time
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from app.core.runtime import Runtime
from app.db.migrations.schema import migrate
from app.imports.models import Upload
from app.jobs.models import Job, StoredReject
from tasks.registry import load_handlers
from tests.support.api import ok, refused
from tests.support.searching import found
from tests.support.servers import eventually
from workers import cleanup

BATCHES = "/api/v1/annotation-batches"
ITEM = {"trace_id": "t", "span_id": "s", "key": "helpful", "occurred_at": "2025-01-02T00:00:00Z"}
PAIRS = "anchor,positive\nq,p\n"


@pytest.fixture
def stack(module_stack, database):
    """Not the usual one, whose other tests would not like to grow old."""
    return module_stack(database, keep_days=10)


def files(stack):
    return {path for path in stack.runtime.storage.folder.rglob("*") if path.is_file()}


def pass_days(stack, days):
    load_handlers()
    with stack.db.write() as session:
        for row in [*session.scalars(select(Job)), *session.scalars(select(Upload))]:
            row.created_at -= timedelta(days)
            if getattr(row, "finished_at", None):
                row.finished_at -= timedelta(days)
    for path in files(stack):
        os.utime(path, (time.time(), path.stat().st_mtime - days * 86_400))
    for duty in cleanup.DUTIES:
        duty(stack.runtime)


def test_inputs_uploads_and_feedback_jobs_go_after_their_days_and_no_sooner(stack, api):
    imported = api.succeeded(api.send_file(PAIRS + "no positive,\n" * 1200))
    failed = api.ended(api.send_file("neither,nor,this,that\n1,2,3,4\n"))
    upload = ok(api.post(f"{api.project}/uploads", content=PAIRS))
    keyed = {"json": {"items": [ITEM]}, "headers": {"Idempotency-Key": "k"}}
    feedback = api.succeeded(api.post(BATCHES, **keyed))
    stored = files(stack)

    pass_days(stack, 9.9)
    assert files(stack) == stored
    assert ok(api.post(BATCHES, **keyed))["id"] == feedback["id"]
    assert len(api.rejects(feedback)) == 1
    assert api.job(imported)["counts"]["rejected"] == len(api.rejects(imported)) == 1200

    pass_days(stack, 0.2)
    assert not {path for path in files(stack) if path.parent.name in ("inputs", "uploads")}
    assert api.get(f"/api/v1/jobs/{feedback['id']}").status_code == 404
    assert api.get(f"{api.project}/uploads/{upload['id']}").status_code == 404
    assert refused(api.post(f"/api/v1/jobs/{failed['id']}/retry")) == (409, "input_expired")
    assert api.job(imported)["counts"] == imported["counts"]
    assert [reject["line"] for reject in api.rejects(imported)] == list(range(3, 1003))
    assert len(api.pairs()) == 1
    with stack.db.read() as session:
        assert not session.scalar(select(func.count()).where(StoredReject.job_id == feedback["id"]))


def test_the_jobs_that_built_a_search_index_go_and_the_index_still_catches_up(stack, api):
    api.succeeded(api.send_file(PAIRS))
    assert found(api, "p") == ["p"]
    pass_days(stack, 10.1)
    with stack.db.read() as session:
        assert not session.scalar(select(func.count()).where(Job.kind == "search_index"))
    api.succeeded(api.send_file("anchor,positive\nq,later\n"))
    assert found(api, "later") == ["later"]


def test_a_removal_still_beats_an_older_value_after_its_job_is_gone(stack, api):
    definition = {"key": "helpful", "title": "Helpful", "type": "boolean"}
    ok(api.post("/api/v1/annotation-definitions", json=definition))
    api.succeeded(api.post(BATCHES, json={"items": [ITEM | {"remove": True}]}))
    pass_days(stack, 400)

    older = ITEM | {"value": True, "occurred_at": "2025-01-01T00:00:00Z"}
    assert api.succeeded(api.post(BATCHES, json={"items": [older]}))["counts"]["rejected"] == 0
    assert api.everything("/api/v1/annotations") == []


def test_only_this_installs_abandoned_files_go_and_only_after_a_day(stack, tmp_path):
    storage, before = stack.runtime.storage, files(stack)
    settings = {"home": tmp_path, "database_url": None, "storage_url": str(storage.folder)}
    other = Runtime(stack.runtime.settings.model_copy(update=settings))
    migrate(other.db)
    foreign = {storage.folder / other.storage.save("inputs", [b"theirs"]).key}
    other.db.close()
    abandoned = storage.folder / storage.save("inputs", [b"no job came of it"]).key
    abandoned.with_name(f"{abandoned.name}#1").write_bytes(b"cut off by a crash")

    pass_days(stack, 0.9)
    assert len(files(stack) - before) == 3
    pass_days(stack, 0.2)
    assert files(stack) - before == foreign
    foreign.pop().unlink()


def test_a_file_that_no_column_would_name_cannot_be_stored(stack):
    with pytest.raises(AssertionError, match="file_column"):
        stack.runtime.storage.save("forgotten", [b""])


def test_a_worker_cleans_up_but_keeps_the_input_of_a_job_however_long_it_waited(new_stack):
    stack = new_stack()
    migrate(stack.db)
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    waiting = ok(api.send_file(PAIRS))
    pass_days(stack, 400)
    abandoned = stack.runtime.storage.folder / stack.runtime.storage.save("inputs", [b""]).key
    os.utime(abandoned, (0, 0))

    stack.start("worker", "--queue", "bulk")
    assert api.succeeded(waiting)["counts"]["created"] == 1
    eventually(lambda: not abandoned.exists())
