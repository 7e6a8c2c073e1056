import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.api import ok
from tests.support.feedback import Span, as_lines, define, item
from tests.support.proxy import Proxy
from tests.support.stack import FEEDLINE, environment

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("pairs -q a\udce7\udce3o", "not UTF-8"),
        ("import - --dataset a\udce7\udce3o", "not UTF-8"),
        ("import - --project Help", "--project: Use up to 64 lower-case"),
        ("jobs --status done", "succeeded"),
        ("export train.jsonl.gz --profile pairs", "no .gz file"),
        ("export eval.jsonl --profile pairs --split eval", "--eval-fraction"),
    ],
)
def test_wrong_usage_is_named_and_queues_nothing(stack, api, arguments, told):
    assert api.dataset
    run = stack.run(*arguments.split(), api=api, input="anchor,positive\nq,a\n")
    assert (run.returncode, told in run.stderr) == (2, True), run.stderr
    assert api.everything("/api/v1/jobs") == []


def test_a_log_line_in_brackets_costs_a_stream_only_itself(stack, api):
    run = stack.run("promote", "-", api=api, input='[info] started\n{"event_id": "e"}\n')
    assert (run.returncode, "Stream ended: 2 rows" in run.stdout) == (3, True), run.stderr


def test_output_that_cannot_take_the_text_gives_no_traceback(stack, api):
    api.succeeded(api.send_file("anchor,positive\n日本,a\n"))
    env = environment(url=stack.url, api_key=api.key) | {"PYTHONIOENCODING": "latin-1"}
    env.pop("PYTHONUNBUFFERED", None)
    assert b"\\u65e5" in subprocess.check_output([FEEDLINE, "pairs"], env=env)

    with Path("/dev/full").open("w") as full:
        command = [FEEDLINE, "export", "--profile=pairs"]
        run = subprocess.run(command, env=env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1 and "Error: [Errno 28] No space left" in run.stderr
    assert "Traceback" not in run.stderr and "Wrote" not in run.stderr


def test_rejects_reach_a_terminal_as_text_and_a_pipe_as_they_are(stack, api):
    job = api.succeeded(api.send_file("anchor,positive\nq,p\n,\x1b[2Jgone\n"))
    assert "\x1b[2Jgone" in stack.run("jobs", job["id"], "--rejects", api=api).stdout

    screen, terminal = os.openpty()
    command = [FEEDLINE, "jobs", str(job["id"]), "--rejects"]
    subprocess.check_call(command, env=environment(url=stack.url, api_key=api.key), stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # a terminal's end of file
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert b"\\x1b[2Jgone" in shown and b"\x1b" not in shown


def test_an_export_outwaits_a_busy_server_and_when_terminated_leaves_no_file(stack, api, tmp_path):
    api.succeeded(api.send_file("anchor,positive\nq,p\n"))
    with Proxy(stack.url) as proxy:
        proxy.fail("GET", "/export", 429, "stall")
        env = environment(url=proxy.url, api_key=api.key)
        command = [FEEDLINE, "export", "train.jsonl", "--profile=pairs"]
        with subprocess.Popen(command, env=env, cwd=tmp_path) as export:
            has_begun = proxy.stalled.wait(60)
            export.terminate()
    assert (has_begun, export.returncode, list(tmp_path.iterdir())) == (True, 143, [])


def test_an_annotation_file_is_known_by_its_content(stack, api, tmp_path):
    define(api, "rating")
    span, first, copy = Span(api).send(), tmp_path / "first.jsonl", tmp_path / "copy.jsonl"
    first.write_text(as_lines([item(4)]))
    copy.write_text(as_lines([item(4)]))
    stack.run("annotate", first, api=api)
    ok(span.annotate(rating=1))
    assert "sent before" in stack.run("annotate", copy, api=api).stderr
    assert span.values() == {("rating", None): 1}

    times = first.stat()
    first.write_text(as_lines([item(5)]))
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    stack.run("annotate", first, api=api)
    assert span.values() == {("rating", None): 5}
