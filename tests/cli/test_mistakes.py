import subprocess
from pathlib import Path

import pytest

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
