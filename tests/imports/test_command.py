import inspect
import json
import re
import shlex

import pytest

from app.imports.options import ImportOptions
from cli.imports import import_files
from tests.imports.files import H, counts, numbered_csv, parquet_file, texts, xlsx_file

SHEET = [["anchor", "positive"], ["q", "p"]]


@pytest.fixture
def database():
    """The command speaks only HTTP."""
    return "sqlite"


@pytest.fixture
def run(api, stack, tmp_path):
    def run(*flags, input=None, **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        paths = (tmp_path / name for name in files)
        return stack.run("import", *paths, *flags, api=api, input=input)

    return run


def test_every_option_is_a_flag():
    assert ImportOptions.model_fields.keys() <= inspect.signature(import_files).parameters.keys()


def test_it_tells_the_mapping_the_counts_and_the_first_rejects(api, run):
    done = run("--tag", "a", "--tag", "b", faq="id,question,answer\n1,q,p\n2,,\x1b[31mred\n")
    assert done.returncode == 3
    assert done.stdout.startswith("faq (csv) anchor: question; positive: answer; ignored: id\n")
    assert "2 rows, 1 created, 0 duplicates, 1 rejected" in done.stdout
    assert "line 3: The anchor is empty" in done.stdout and "\x1b" not in done.stdout
    assert set(api.tags()) == {"a", "b"}


def test_a_bad_file_does_not_hold_back_the_others(api, run):
    done = run("-", "--json", first=H + "q,p", second="", input=H + "r,p")
    jobs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [job["status"] for job in jobs] == ["succeeded", "failed", "succeeded"]
    assert (done.returncode, texts(api.pairs())) == (1, [("q", "p"), ("r", "p")])


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (H.encode() + b"caf\xe9,p", "--encoding cp1252"),
        ("q1\tp1\nq2\tp2", "--no-header --anchor 1 --positive 2"),
        ("query,passage,my score\nq,p,1", "--label 'my score'"),
        (H + 'q,"open', "--quoting none"),
        (xlsx_file(NAME=SHEET, Other=SHEET), "--sheet NAME"),
    ],
    ids=["encoding", "header", "label", "quoting", "sheet"],
)
def test_a_refusal_prints_the_flag_that_fixes_it(run, content, fix):
    refusal = run(file=content)
    assert refusal.returncode == 1 and fix in refusal.stderr
    assert run(*shlex.split(fix), file=content).returncode == 0


def test_a_bad_value_is_wrong_usage(run):
    done = run("--delimiter", "ab", file=H + "q,p")
    assert done.returncode == 2 and "--delimiter" in done.stderr


def test_a_preview_is_a_table_and_leaves_nothing_behind(api, run):
    done = run("--preview", "--dataset", "new", good=H + "q,p\n,x", unmapped="title,body\nt,b")
    assert re.search(r"^line +anchor +positive\n2 +q +p\nRejected, line 3", done.stdout, re.M)
    assert re.search(r"^line +title +body\n2 +t +b$", done.stdout, re.M)
    assert done.returncode == 1 and "--anchor NAME" in done.stderr
    assert [one["ready_count"] for one in api.get(f"{api.project}/datasets").json()["data"]] == [0]
    assert api.everything(f"{api.project}/uploads") == []


def test_a_preview_of_a_long_file_is_whole_even_past_what_is_sent_first(run):
    long = [f"{n}" + "x" * 52_500 for n in range(30)]
    done = run(
        "--preview",
        "--json",
        short_rows=numbered_csv(200_000),
        long_rows=H + "".join(f"q,{text}\n" for text in long),
        parquet=parquet_file({"q": ["q"] * 30, "a": long}, compression="none"),
    )
    positives = [
        [row["positive"] for row in json.loads(line)["rows"]] for line in done.stdout.splitlines()
    ]
    assert positives == [[f"p{n}" for n in range(20)], long[:20], long[:20]]


def test_a_dry_run_counts_and_writes_nothing(api, run):
    done = run("--dry-run", "--json", file=H + "q,p\nq,p")
    assert (done.returncode, json.loads(done.stdout)["counts"]) == (0, counts(1, duplicates=1))
    assert api.pairs() == []
