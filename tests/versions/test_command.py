"""`feedline export`. It only speaks HTTP, so one database will do."""

import hashlib
import json

import pytest

from tests.versions.frozen import add, download, freeze

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


def versions(api):
    return api.everything(f"{api.dataset}/versions")


def test_it_freezes_downloads_and_says_what_was_left_out(stack, api, tmp_path):
    add(api, [(f"a{n}", "p", "n" if n % 4 else None) for n in range(40)])
    train, held_out = tmp_path / "train.parquet", tmp_path / "eval.csv"
    done = stack.run("export", train, "--profile=triplets", "--eval-fraction=0.3", api=api)
    [version] = versions(api)
    path, told = f"{api.dataset}/versions/{version['id']}", version["profiles"]["triplets"]
    assert train.read_bytes() == download(api, path, "triplets", format="parquet")
    wrote, left_out, hint = done.stdout.splitlines()
    assert wrote.startswith(f"Wrote {told['train']['rows']} rows of version {version['id']}")
    assert left_out == f"Left out {told['train']['left_out']} pairs: no negative."

    stack.run("export", held_out, "--profile=triplets", *hint.split(": ")[1].split(), api=api)
    assert held_out.read_bytes() == download(api, path, "triplets", format="csv", split="eval")
    assert versions(api) == [version]


def test_with_no_file_only_the_rows_go_to_standard_output(stack, api):
    add(
        api,
        [("a", "p", None, "x"), ("b", "p", None, "x", "bad"), ("c", "p", None, "y"), ("d", "p")],
    )
    done = stack.run(
        "export", "--profile=pairs", "--tag=X", "--tag=y", "--exclude-tag=bad", api=api
    )
    assert [json.loads(line)["anchor"] for line in done.stdout.splitlines()] == ["a", "c"]
    assert (done.returncode, "Wrote 2 rows" in done.stderr) == (0, True)


def test_json_is_the_version_whose_digest_is_that_of_the_full_export(stack, api, tmp_path):
    add(api, [("a", "p")])
    file = tmp_path / "all.jsonl"
    done = stack.run("export", file, "--profile=full", "--name=first", "--json", api=api)
    version = json.loads(done.stdout)
    assert (versions(api), version["name"]) == ([version], "first")
    assert version["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_a_refused_export_leaves_the_file_as_it_was(stack, api, tmp_path):
    add(api, [("a", "p")])
    file = tmp_path / "train.jsonl"
    file.write_text("earlier")
    version_id = freeze(api).rpartition("/")[2]
    done = stack.run("export", file, "--profile=triplets", "--version", version_id, api=api)
    assert (done.returncode, "Use the profile `pairs`" in done.stderr) == (1, True)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("out.jsonl --profile=pairs --tag=missing", 1, "no tag 'missing'"),
        ("nowhere/out.jsonl --profile=pairs", 1, "Cannot write"),
        ("out.csv --profile=beir", 2, "always a zip"),
        ("out.jsonl --profile=pairs --version=1 --tag=x", 2, "frozen already"),
        ("--profile=pairs --json", 2, "Name a FILE"),
    ],
)
def test_a_mistake_is_named_before_anything_is_frozen(stack, api, arguments, status, cause):
    add(api, [("a", "p")])
    done = stack.run("export", *arguments.split(), api=api)
    assert (done.returncode, cause in done.stderr, versions(api)) == (status, True, [])


def test_an_export_that_would_be_empty_freezes_nothing(stack, api, tmp_path):
    add(api, [("a", "p")])
    done = stack.run("export", tmp_path / "out.jsonl", "--profile=triplets", api=api)
    assert (done.returncode, "Use the profile `pairs`" in done.stdout + done.stderr) == (1, True)
    assert (versions(api), list(tmp_path.iterdir())) == ([], [])


def test_it_reuses_a_version_and_warns_of_what_would_flatter_a_score(stack, api, tmp_path):
    add(api, [(f"a{n}", "p") for n in range(20)])
    version_id = freeze(api, eval_fraction=0.5).rpartition("/")[2]
    done = stack.run("export", tmp_path / "a.zip", "--profile=beir", "--eval-fraction=0.5", api=api)
    assert (done.returncode, len(versions(api))) == (0, 1)
    for told in (f"since version {version_id}", "--split-by passage", "--into corpus"):
        assert told in done.stderr


def test_versions_lists_compares_and_deletes(stack, api):
    add(api, [("a", "p")])
    old = freeze(api, name="March").rpartition("/")[2]
    add(api, [("b", "p")])
    new = freeze(api).rpartition("/")[2]
    listed = stack.run("versions", api=api).stdout.splitlines()
    assert ([line.split()[0] for line in listed[1:]], "March" in listed[2]) == ([new, old], True)
    summary, _, row = stack.run("versions", new, "--from", old, api=api).stdout.splitlines()
    assert (summary, row.split()[::2]) == (
        f"Version {new} added 1 pair and removed 0.",
        ["added", "b"],
    )
    assert stack.run("versions", old, "--delete", api=api).returncode == 0
    assert [str(version["id"]) for version in versions(api)] == [new]
