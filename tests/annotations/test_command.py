"""`feedline annotate`."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.api import ok
from tests.support.feedback import Span, as_lines, define, item, listed
from tests.support.servers import eventually
from tests.support.stack import FEEDLINE, environment


@pytest.fixture
def span(api):
    define(api, "rating")
    return Span(api).send()


@contextmanager
def following(stack, api):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = environment(url=stack.url, api_key=api.key)
    with subprocess.Popen([FEEDLINE, "annotate", "-"], env=env, text=True, **pipes) as command:
        try:
            yield command
        finally:
            command.kill()


def feed(command, *items):
    print(as_lines(items), end="", file=command.stdin, flush=True)


def test_a_file_is_one_job_and_rejects_give_status_3(stack, api, span, tmp_path):
    file = tmp_path / "ratings.jsonl"
    file.write_text(as_lines([item(4), item(7)]))
    done = stack.run("annotate", file, api=api)
    assert done.returncode == 3
    assert "2 rows, 1 applied, 0 pending, 1 rejected" in done.stdout
    assert "line 2: " in done.stdout
    assert stack.run("annotate", tmp_path / "missing", api=api).returncode == 2


def test_the_same_file_again_overwrites_no_newer_value_unless_told_to(stack, api, span, tmp_path):
    file = tmp_path / "ratings.json"
    file.write_text(json.dumps({"items": [item(4)]}))
    assert json.loads(stack.run("annotate", file, "--json", api=api).stdout)["counts"]["applied"]
    ok(span.annotate(rating=1))
    assert "--again" in stack.run("annotate", file, api=api).stderr
    assert span.values() == {("rating", None): 1}
    assert stack.run("annotate", file, "--again", api=api).returncode == 0
    assert span.values() == {("rating", None): 4}


def test_a_long_pipe_is_cut_by_size_and_rejects_keep_their_line(stack, api, span):
    lines = as_lines([*(item(2, str(number)) for number in range(9000)), item(0), item(5)])
    done = stack.run("annotate", "-", api=api, input=lines.rstrip())
    assert done.returncode == 3
    assert "line 9001: " in done.stdout
    assert "9,002 rows, 1 applied, 9,000 pending, 1 rejected" in done.stdout
    assert len(api.everything("/api/v1/jobs")) > 1


def test_one_json_document_may_be_piped_too(stack, api, span):
    document = json.dumps({"items": [item(3)]}, indent=2)
    assert stack.run("annotate", "-", api=api, input=document).returncode == 0
    assert span.values() == {("rating", None): 3}


def test_an_open_pipe_is_sent_by_age_and_a_signal_ends_it_cleanly(stack, api, span):
    with following(stack, api) as command:
        feed(command, item(2))
        eventually(span.values)
        feed(command, item(0))
        assert command.stdout.readline().startswith("  line 2: ")
        command.terminate()
        assert command.wait(30) == 3
        assert "2 rows, 1 applied" in command.stdout.read()


def test_a_stream_outwaits_a_server_that_is_away(new_stack):
    stack = new_stack(lease_seconds=2).serve()
    api = stack.client()
    define(api, "rating")
    with following(stack, api) as command:
        feed(command, item(1, "before"))
        eventually(lambda: listed(api)["total_count"])
        stack.kill()
        feed(command, item(2, "during"))
        assert "Trying again" in command.stderr.readline()
        stack.serve()
        output, _ = command.communicate(as_lines([item(3, "after")]), timeout=60)
    assert (command.returncode, listed(api)["total_count"]) == (0, 3)
    assert "3 rows" in output
