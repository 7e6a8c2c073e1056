"""SIGTERM, as a deploy sends it, and a database that is away or of another version."""

import socket

import pytest
from sqlalchemy import text

from app.db.migrations.schema import migrate
from app.jobs.models import Job
from tests.support.api import ok, refused
from tests.support.servers import Postgres, eventually
from tests.support.stack import is_alive

ROWS = 80_000


def stored(stack, job):
    with stack.db.read() as session:
        return session.get_one(Job, job["id"])


def test_the_api_finishes_its_request_and_a_worker_hands_its_job_back(new_stack):
    stack = new_stack(api_processes=1, bulk_slots=1)
    migrate(stack.db)
    worker, server = (
        stack.start("worker", "--queue", "bulk"),
        stack.start("api", "--port", stack.port),
    )
    stack.wait_until()
    api = stack.client()
    job = ok(api.send_file("anchor,positive\n" + "".join(f"q{n},p\n" for n in range(ROWS))))
    eventually(lambda: stored(stack, job).checkpoint)

    family = stack.family(worker)
    worker.terminate()
    assert worker.wait(30) == 0
    assert not any(map(is_alive, family))
    handed_back = stored(stack, job)
    assert (handed_back.status, handed_back.failures) == ("queued", 0)
    assert handed_back.counts["created"] == handed_back.checkpoint < ROWS

    stack.start("worker", "--queue", "bulk")
    body = b"anchor,positive\nlate,p\n"
    head = (
        f"POST {api.dataset}/imports HTTP/1.1\r\nHost: feedline\r\nPrefer: wait=30\r\n"
        f"Authorization: Bearer {api.key}\r\nContent-Length: {len(body)}\r\n"
        "Expect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", stack.port), timeout=60) as upload:
        upload.sendall(head.encode())
        assert b" 100 " in upload.recv(1000)
        server.terminate()
        # `api` keeps an idle connection open meanwhile, as a load balancer would.
        eventually(lambda: stored(stack, job).attempts == 2)
        upload.sendall(body)
        assert b" 200 " in upload.recv(1000)
    assert server.wait(10) == 0
    assert stored(stack, job).counts["created"] == ROWS


@pytest.mark.usefixtures("postgres")
@pytest.mark.parametrize("database", ["postgresql"])
def test_while_the_database_is_away_the_answer_is_503_with_retry_after(new_stack):
    with Postgres() as own:
        stack = new_stack(database_url=own.new_database(), api_processes=1)
        migrate(stack.db)
        stack.start("api", "--port", stack.port)
        stack.wait_until()
        api = stack.client()
        ok(api.send_file("anchor,positive\nq,p\n"))

        own.stop()
        for answer in (api.get("/api/v1/jobs"), api.send_file("a,b"), api.get("/readyz")):
            assert refused(answer) == (503, "unavailable")
            assert int(answer.headers["Retry-After"]) > 0
            assert str(own.port) not in answer.text
        ok(api.get("/healthz"))

        own.start()
        assert len(api.everything("/api/v1/jobs")) == 1


def test_a_newer_schema_is_refused_plainly(new_stack):
    stack = new_stack()
    migrate(stack.db)
    with stack.db.write() as session:
        session.execute(text("INSERT INTO alembic_version VALUES ('9999')"))
    for command in ("worker", "migrate"):
        ended = stack.run(command)
        assert ended.returncode == 1
        assert "schema is newer than this Feedline's" in " ".join(ended.stderr.split())


@pytest.mark.parametrize("database", ["postgresql"])
def test_an_older_shared_schema_is_left_to_the_migrate_command(new_stack):
    ended = new_stack().run("api", "--port", 0)
    assert ended.returncode == 1
    assert "Run `feedline migrate`" in " ".join(ended.stderr.split())
