"""`annotate` and its siblings: each write is stored once, or reported."""

import logging
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import numpy
import pytest

from feedline import Client
from tests.support.feedback import define, listed
from tests.support.servers import eventually, free_port
from tests.support.stack import environment

BATCHES = "/annotation-batches"


@pytest.fixture(autouse=True)
def defined(api):
    define(api, "rating", "defects", "note")


def stored(api):
    return {one["span_id"]: one["value"] for one in api.everything("/api/v1/annotations")}


def run(stack, api, code):
    program = [sys.executable, "-c", textwrap.dedent(code)]
    env = environment(url=stack.url, api_key=api.key)
    done = subprocess.run(program, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def test_a_write_is_sent_with_no_flush_as_it_was_when_it_was_made(client, api):
    before, defects = datetime.now(UTC), ["rude"]
    client.annotate("t", "s", "defects", defects)
    after = datetime.now(UTC)
    defects.append("long")
    assert eventually(lambda: stored(api)) == {"s": ["rude"]}
    assert before <= next(client.annotations()).occurred_at <= after


def test_a_users_id_may_be_a_number_but_a_traces_may_not(client, errors):
    span = client.record_span(user_id=7, session_id=8)
    client.annotate(*span, "rating", 4, identity_id=7)
    client.annotate(0xABC, 0xDEF, "rating", 4)
    assert client.flush()
    assert [one.identity_id for one in client.annotations()] == ["7"]
    assert [(one.user_id, one.session_id) for one in client.spans()] == [("7", "8")]
    assert [error.item["trace_id"] for error in errors] == [0xABC]


def test_the_last_of_a_callers_writes_wins_in_each_thread(client, api, errors):
    def write(span_id):
        for number in range(1500):
            client.annotate("t", span_id, "note", f"{number} {'x' * 100}")
        client.annotate("t", span_id, "note", "last")
        if span_id == "removed":
            client.remove_annotation("t", span_id, "note")

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, ["a", "b", "removed"]))
    assert client.flush()
    assert (stored(api), errors) == ({"a": "last", "b": "last"}, [])


def test_a_delete_does_not_overtake_the_writes_before_it(client, api):
    client.annotate(*client.record_span(trace_id="t"), "rating", 1)
    client.delete_trace("t")
    assert client.flush()
    assert (stored(api), list(client.spans())) == ({}, [])


def test_a_bad_write_costs_only_itself_and_reaches_the_callback_and_the_log(
    client, api, errors, caplog
):
    loop = []
    loop.append(loop)
    bad = {"range": 9, "nan": float("nan"), "object": object(), "loop": loop, "half": "\ud83d"}
    client.annotate("t", "first", "rating", numpy.int64(1))
    for span_id, value in bad.items():
        client.annotate("t", span_id, "rating", value)
    client.annotate("t", "undefined", "colour", 1)
    client.dataset().record_search("q", None, span_id="search")
    client.annotate("t", "last", "rating", 5)
    assert client.flush()

    assert stored(api) == {"first": 1, "last": 5}
    codes = {error.item["span_id"]: error.code for error in errors}
    assert (len(errors), codes.keys()) == (7, {*bad, "undefined", "search"})
    assert (codes["range"], codes["object"]) == ("invalid_annotation_value", "unserialisable")
    assert len([record for record in caplog.records if record.levelno == logging.ERROR]) == 7


def test_spans_leave_in_batches_and_a_bad_one_costs_only_itself(client, proxy, errors):
    for number in range(200):
        client.record_span("unheard-of" if number == 77 else "other", span_id=str(number))
    assert client.flush()
    assert [(error.status, error.item["span_id"]) for error in errors] == [(400, "77")]
    assert len(list(client.spans())) == 199
    assert len(proxy.requests("POST", "/span")) < 100


def test_searches_share_batches_though_each_request_names_its_dataset_anew(client, errors):
    for number in range(300):
        client.dataset("Odd" if number % 2 else "Even").record_search(str(number), ["text"])
    assert client.flush() and errors == []
    assert [int(event.query) for event in client.dataset("Odd").events()] == [*range(1, 300, 2)]
    assert len(list(client.jobs())) < 100


def test_batches_shrink_to_fit_a_proxy(client, proxy, api, errors):
    proxy.most_bytes = 2000
    for number in range(40):
        client.annotate("t", str(number), "note", "x" * (2500 if number == 7 else 10))
    assert client.flush()
    assert len(stored(api)) == 39
    assert [(error.status, error.item["span_id"]) for error in errors] == [(413, "7")]


def test_it_keeps_trying_past_its_patience_under_one_key(client, proxy, api, errors):
    client.connection.patience = 0
    proxy.fail("POST", BATCHES, "lose", 404)
    client.annotate("t", "s", "rating", 2)
    assert client.flush()
    tries = proxy.requests("POST", BATCHES)
    assert (len(tries), len({one.key for one in tries})) == (3, 1)
    assert (stored(api), errors, len(list(client.jobs()))) == ({"s": 2}, [], 1)


def test_a_refused_key_is_reported_for_each_write(stack, errors):
    with Client(stack.url, "wrong", on_error=errors.append, trust_env=False) as client:
        for value in (1, 2, 3):
            client.annotate("t", "s", "rating", value)
    assert [(error.status, error.item["value"]) for error in errors] == [
        (401, n) for n in (1, 2, 3)
    ]


def test_with_the_server_away_every_write_is_reported_once_even_to_a_bad_callback():
    errors = []

    def on_error(error):
        errors.append(error)
        client.annotate("t", "again", "rating", 0)
        raise RuntimeError

    url = f"http://127.0.0.1:{free_port()}"
    client = Client(url, "k", on_error=on_error, buffer_size=10, patience=0.3, trust_env=False)
    client.annotate("t", "s", "rating", 0)
    assert not client.flush(timeout=0.2)
    for number in range(1, 30):
        client.annotate("t", "s", "rating", number)
    client.close()
    client.annotate("t", "s", "rating", 30)

    assert sorted(e.item["value"] for e in errors if e.item["span_id"] == "s") == list(range(31))
    assert {error.code for error in errors} == {"buffer_full", "undelivered", "client_closed"}


def test_the_writes_of_a_cancelled_job_are_reported(new_stack, errors):
    stack = new_stack(api_processes=1)
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    with Client(stack.url, api.key, on_error=errors.append, trust_env=False) as client:
        client.annotate("t", "s", "rating", 1)
        [job] = eventually(lambda: list(client.jobs()))
        with pytest.raises(TimeoutError):
            job.wait(timeout=0)
        api.post(f"/api/v1/jobs/{job.id}/cancel")
    assert [(error.code, error.item["value"]) for error in errors] == [("job_cancelled", 1)]


def test_parent_and_children_each_send_their_own_writes_once_by_the_time_they_exit(stack, api):
    code = """
        import atexit, multiprocessing, os, sys
        from feedline import Client

        client = Client()
        client.annotate("t", "connected", "rating", 1)
        client.flush()
        client.annotate("t", "buffered", "rating", 2)
        if not (child := os.fork()):
            client.annotate("t", "forked", "rating", 3)
            sys.exit()
        process = multiprocessing.get_context("fork").Process(
            target=client.annotate, args=("t", "multiprocessing", "rating", 4)
        )
        process.start()
        process.join()
        os.waitpid(child, 0)
        atexit.register(client.annotate, "t", "at exit", "rating", 5)
    """
    assert "Not stored" not in run(stack, api, code).stderr
    assert sorted(stored(api).values()) == [1, 2, 3, 4, 5]
    assert sum(job["counts"]["rows"] for job in api.everything("/api/v1/jobs")) == 5


def test_the_workers_of_a_preloaded_gunicorn_app_flush_as_they_stop(stack, api, tmp_path):
    code = """
        from feedline import Client

        client = Client()

        def app(request, respond):
            client.annotate("t", request["PATH_INFO"][1:], "rating", 1)
            respond("204 No Content", [])
            return []
    """
    (tmp_path / "shop.py").write_text(textwrap.dedent(code))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bind, address = f"--bind=fd://{listener.fileno()}", listener.getsockname()
        options = [bind, "--preload", "--workers=2", "--no-control-socket"]
        command = [sys.executable, "-m", "gunicorn", *options, "shop:app"]
        env = environment(url=stack.url, api_key=api.key)
        with subprocess.Popen(command, cwd=tmp_path, env=env, pass_fds=[listener.fileno()]) as app:
            try:
                with httpx.Client(trust_env=False, timeout=60) as http:
                    for number in range(20):
                        http.get("http://{}:{}/{}".format(*address, number))
            finally:
                app.terminate()
    assert (app.returncode, len(stored(api))) == (0, 20)


STREAM = """
import sys, time
from feedline_client import Client

errors, number = [], 0
with Client(on_error=errors.append) as client:
    for line in sys.stdin:
        for _ in range(int(line)):
            client.annotate("t", str(number), "rating", number % 5 + 1)
            number += 1
            time.sleep(0.0002)
        print("written", flush=True)
    client.flush()
print(errors)
"""


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_client_alone_outlasts_a_server_that_is_killed_mid_stream(new_stack, client_python):
    stack = new_stack(lease_seconds=2, api_processes=1).serve()
    api = stack.client()
    define(api, "rating")
    env = environment(url=stack.url, api_key=stack.client(api.owner, "feedback").key)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([client_python, "-I", "-c", STREAM], env=env, **pipes) as app:
        try:
            print(4000, file=app.stdin, flush=True)
            eventually(lambda: listed(api)["total_count"])
            stack.kill()
            print(1000, file=app.stdin, flush=True)
            assert [app.stdout.readline() for _ in range(2)] == ["written\n"] * 2
            stack.serve()
            output, _ = app.communicate("1000\n", timeout=120)
        finally:
            app.kill()
    assert (app.returncode, output) == (0, "written\n[]\n")
    assert stored(api) == {str(number): number % 5 + 1 for number in range(6000)}
    assert sum(job["counts"]["rows"] for job in api.everything("/api/v1/jobs")) == 6000
