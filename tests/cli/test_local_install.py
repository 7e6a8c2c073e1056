import json
import signal
import stat

import httpx
import psutil
import pytest

from app.jobs.models import Job
from benchmarks import generator
from tests.support.api import Api
from tests.support.servers import eventually
from tests.support.stack import is_alive

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


def processes_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder) and is_alive(p)]


def test_an_import_needs_no_server_and_leaves_none(new_stack):
    stack = new_stack()
    (stack.folder / "pairs.csv").write_text("anchor,positive\n\x1b[2Jq,[bold]a\nempty,\n")
    for name in ("app", "tasks", "workers", "cli"):
        (stack.folder / f"{name}.py").write_text("raise SystemExit('a file of the user was run')")

    imported = stack.run("import", "pairs.csv", "--json")
    assert (imported.returncode, json.loads(imported.stdout)["counts"]["created"]) == (3, 1)
    assert "\\x1b[2Jq  [bold]a" in stack.run("pairs").stdout
    assert stat.S_IMODE((stack.folder / "home/key").stat().st_mode) == 0o600
    assert processes_in(stack.folder) == []


def test_ctrl_c_tells_how_to_pick_the_job_up_again(new_stack):
    stack = new_stack()
    generator.write_csv(stack.folder / "pairs.csv", generator.pairs(100_000, passage_chars=20))
    stack.run("migrate")

    def has_a_job():
        with stack.db.read() as session:
            return session.get(Job, 1)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    command = stack.start("import", "pairs.csv")
    eventually(has_a_job)
    with stack.db.write():  # holds the job up until it has taken long enough to be told of
        eventually(lambda: "Job 1" in stack.log.read_text())
        command.send_signal(signal.SIGINT)
        eventually(lambda: "feedline jobs 1 --watch" in stack.log.read_text())
    assert command.wait() == 130
    assert processes_in(stack.folder) == []

    resumed = stack.run("jobs", 1, "--watch", "--json")
    assert (resumed.returncode, json.loads(resumed.stdout)["counts"]["created"]) == (0, 100_000)


def test_serve_is_found_by_commands_replaces_dead_processes_and_leaves_none(new_stack):
    stack = new_stack().serve()
    [serve] = stack.processes
    assert {c.laddr.ip for c in serve.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert stack.url in stack.run("serve", "--port", 0).stderr
    assert "--port" in stack.run("api", "--port", stack.port).stderr

    for child in serve.children():
        child.kill()
    with Api(stack.url, "me", (stack.folder / "home/key").read_text().strip()) as api:
        eventually(lambda: api.dataset, ignoring=httpx.TransportError)
        job = api.succeeded(api.send_file("anchor,positive\nq,a\n"))
    assert json.loads(stack.run("jobs", "--json").stdout) == [job]

    serve.terminate()
    assert serve.wait() == 0
    eventually(lambda: not processes_in(stack.folder), seconds=5)


def test_nothing_outlives_a_serve_that_is_killed(new_stack):
    stack = new_stack().serve()
    stack.processes[0].kill()
    eventually(lambda: not processes_in(stack.folder))


@pytest.mark.parametrize(
    ("arguments", "settings", "status", "told"),
    [
        (["jobs"], {"url": "STACK"}, 1, "FEEDLINE_API_KEY"),
        (["jobs"], {"url": "STACK", "api_key": "k"}, 1, "does not answer at http://127.0.0.1"),
        (["jobs"], {"url": "127.0.0.1", "api_key": "k"}, 1, "FEEDLINE_URL"),
        (["jobs"], {"url": "STACK/api/v1/", "api_key": "k"}, 1, "stops before /api/v1"),
        (["jobs", "--retry"], {}, 2, "ID"),
        (["serve"], {"max_upload_bytes": "lots"}, 1, "FEEDLINE_MAX_UPLOAD_BYTES"),
        (["serve"], {"database_url": "mysql://u:secret@127.0.0.1"}, 1, "FEEDLINE_DATABASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(new_stack, arguments, settings, status, told):
    stack = new_stack()
    run = stack.run(*arguments, **{k: v.replace("STACK", stack.url) for k, v in settings.items()})
    assert (run.returncode, told in run.stderr) == (status, True), run.stderr
    assert "Traceback" not in run.stderr and "secret" not in run.stderr
