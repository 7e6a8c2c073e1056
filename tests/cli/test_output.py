from types import SimpleNamespace

import pytest

from cli import following


def test_a_log_gets_progress_only_from_work_that_takes_a_while(monkeypatch, capsys):
    now = 100
    monkeypatch.setattr(following, "time", SimpleNamespace(monotonic=lambda: now))
    stages = {0: "queued", 0.05: "checking", 1.1: "checking", 3: "checking", 4: "writing"}
    with following.progress_bar() as show:
        for seconds, stage in (stages | {8: "writing", 9.5: "writing"}).items():
            now = 100 + seconds
            show(stage, seconds / 10, "")
    assert capsys.readouterr().err == "checking, 11%\nwriting, 40%\nwriting, 95%\n"


@pytest.mark.parametrize(
    ("status", "counts", "told"),
    [
        ("succeeded", {"rows": 1, "created": 1, "duplicates": 1}, "1 row, 1 created, 1 duplicate"),
        ("succeeded", {"pairs": 0}, "0 pairs"),
        ("failed", {"rows": 2000, "created": 0}, "2,000 rows, 0 created"),
        ("failed", {"rows": 0, "created": 0}, ""),
    ],
)
def test_counts_read_as_english(status, counts, told):
    assert following.counts_of(SimpleNamespace(status=status, counts=counts)) == told
