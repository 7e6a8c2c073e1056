"""PostgreSQL as others set it up: behind a pooler, without synced commits, or restarting."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from app.core.settings import Settings
from app.db import dialect
from app.db.engine import Database, process_name
from tests.support.api import ok
from tests.support.curating import lines, save
from tests.support.servers import NotInstalled, PgBouncer, Postgres, eventually

pytestmark = pytest.mark.parametrize("database", ["postgresql"])


@pytest.fixture(scope="module")
def pooler(postgres):
    try:
        server = PgBouncer(postgres)
    except NotInstalled as reason:
        pytest.skip(str(reason))
    with server:
        yield server


@pytest.fixture
def url(postgres, database):
    return postgres.new_database()


@pytest.fixture(params=["direct", "pooled"])
def reached_at(request, url):
    return request.getfixturevalue("pooler").in_front_of(url) if request.param == "pooled" else url


def opened(url, home):
    return closing(Database(Settings(database_url=url, home=home)))


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchone()[0]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_wait_for_the_disk_whatever_the_default(url, reached_at, tmp_path, given, used):
    run(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = {given}")
    with opened(reached_at, tmp_path) as db:
        for _ in range(3):
            with db.write() as session:
                assert session.scalar(text("SHOW synchronous_commit")) == used


def test_only_a_direct_connection_keeps_statements_and_settings(url, reached_at, tmp_path):
    with opened(reached_at, tmp_path) as db:
        for number in range(20):
            with db.write() as session:
                session.execute(text("SELECT CAST(:number AS integer)"), {"number": number})
        with db.read() as session:
            prepared = session.scalar(text("SELECT count(*) FROM pg_prepared_statements"))
            seqscan = session.scalar(text("SHOW enable_seqscan"))
    assert (prepared > 0, seqscan) == ((True, "off") if reached_at == url else (False, "on"))


def end_own_other_connections(url, home):
    with opened(url, home) as relay, relay.read() as session:
        dialect.end_connections(session, process_name())


def test_a_frozen_workers_locks_are_freed(url, reached_at, tmp_path):
    with opened(reached_at, tmp_path) as frozen:
        with pytest.raises(OperationalError), frozen.write() as held:
            held.execute(text("SELECT pg_advisory_xact_lock(1)"))
            end_own_other_connections(url, tmp_path)
            eventually(lambda: run(url, "SELECT pg_try_advisory_xact_lock(1)"))
        with frozen.write() as again:
            assert again.scalar(text("SELECT 1"))


def test_a_frozen_worker_of_another_role_does_not_hold_up_the_relay(url, tmp_path):
    role = f"role_of_{url.rpartition('/')[2]}"
    run(url, f"CREATE ROLE {role} LOGIN")
    with opened(url, tmp_path) as frozen, frozen.write() as held:
        end_own_other_connections(url.replace("//feedline@", f"//{role}@"), tmp_path)
        assert held.scalar(text("SELECT 1"))


def test_everything_works_behind_a_transaction_pooler(new_stack, pooler, url):
    stack = new_stack(database_url=pooler.in_front_of(url)).serve()
    api = stack.client()
    rows = [{"anchor": f"q{n}", "positive": f"a{n}"} for n in range(3000)]
    importing = api.send_file(lines(rows))
    with ThreadPoolExecutor(8) as threads:
        saved = threads.map(lambda n: save(api, f"saved {n}").status_code, range(200))
        assert set(saved) == {201}
    assert api.succeeded(importing)["counts"]["created"] == 3000
    version = api.succeeded(api.post(f"{api.dataset}/versions", json={}))["result"]["version_id"]
    exported = api.get(f"{api.dataset}/versions/{version}/export", params={"profile": "pairs"})
    assert len(exported.text.splitlines()) == 3200
    assert ok(api.get(api.dataset))["ready_count"] == 3200
    assert '"level": "error"' not in stack.log.read_text()


@pytest.mark.usefixtures("postgres")
def test_processes_that_start_during_a_restart_wait_for_it(new_stack):
    with Postgres() as server:
        stack = new_stack(database_url=server.new_database(), api_processes=1)
        assert stack.run("migrate").returncode == 0
        server.stop()
        started = [stack.start("worker", "--queue=bulk"), stack.start("api", "--port", stack.port)]
        eventually(lambda: stack.log.read_text().count("waiting for the database") >= 2)
        server.start()
        stack.wait_until(lambda ready: ready.is_success)
        api = stack.client()
        assert api.succeeded(api.send_file("anchor,positive\nq,a\n"))["counts"]["created"] == 1
        assert [process.poll() for process in started] == [None, None]


def test_a_refusal_that_waiting_cannot_mend_is_told_at_once(new_stack, url):
    refusal = new_stack(database_url=f"{url}_mistyped").run("worker")
    assert refusal.returncode == 1
    assert "does not exist" in refusal.stderr and "FEEDLINE_DATABASE_URL" in refusal.stderr
