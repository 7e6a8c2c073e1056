import pytest

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("pairs -q a\udce7\udce3o", "not UTF-8"),
        ("import - --dataset a\udce7\udce3o", "not UTF-8"),
        ("import - --project Help", "a-z, 0-9"),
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
