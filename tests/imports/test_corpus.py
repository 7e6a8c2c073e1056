"""Passages that no pair need have: importing them, and where they show."""

import gzip
import io
import json
import zipfile

import pytest

from app.core.errors import TooLarge
from app.core.settings import Limits
from app.imports.errors import UnsupportedFormat
from app.imports.options import ReadOptions
from app.imports.passages import open_reading
from cli.following import in_words
from tests.support.api import ok, refused
from tests.support.curating import lines, save
from tests.support.searching import search
from tests.versions.frozen import add, download, freeze

on_sqlite = pytest.mark.parametrize("database", ["sqlite"])

BEIR = {
    "set/corpus.jsonl": lines(
        [
            {"_id": "d1", "title": "Refunds", "text": "Five days.", "metadata": {"url": "/r"}},
            {"_id": 2, "title": "", "text": "At nine.", "metadata": {"authors": ["A"]}},
            {"_id": "d3", "title": "Only a title", "text": ""},
        ]
    ),
    "set/queries.jsonl": lines([{"_id": "q1", "text": "Refund?"}, {"_id": "2", "text": "Open?"}]),
    "set/qrels/train.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t2\nq1\t2\t0\nq1\td9\t1\n",
    "set/qrels/test.tsv": "2\t2\t1\r\n",
    "__MACOSX/set/corpus.jsonl": "\0",
}
LLAMAINDEX = {
    "relevant_docs": {"q1": ["d1", "d2"], "q9": ["d1"]},
    "queries": {"q1": "Refund?"},
    "corpus": {"d1": "Five days.", "d2": "By card.", "d3": "At nine."},
    "mode": "text",
}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def send(api, texts, **options):
    content = lines({"text": text} for text in texts)
    return api.ended(api.send_file(content, into="corpus", **options))


def corpus(api, dataset=None, **filters):
    found = api.everything(f"{dataset or api.dataset}/corpus", **filters)
    return {passage["text"]: passage["metadata"] for passage in found}


def texts(api, dataset=None):
    return [(pair["anchor"], pair["positive"]) for pair in api.pairs(dataset)]


def some(counts):
    return {name: count for name, count in counts.items() if count}


def exported_corpus(api, version):
    with zipfile.ZipFile(io.BytesIO(download(api, version, "beir"))) as archive:
        return list(map(json.loads, archive.read("corpus.jsonl").splitlines()))


@on_sqlite
@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,Text\n1,a\n2,b\n", {}),
        ("passage\na\nb\n", {}),
        ("Our articles\n\ntitle;content\nx;a\ny;b\n", {}),
        ('{"document": "a", "question": "q"}\n{"document": "b"}\n', {}),
        ('{"articles": [{"text": "a"}, {"text": ["b"]}]}', {}),
        ("text,body\nx,a\ny,b\n", {"positive": "body"}),
        ("1,a\n2,b\n", {"positive": "2", "header": False}),
        (gzip.compress(b"text,lang\na,en\nx,de\nb,en\n"), {"where": "lang=en"}),
    ],
)
def test_the_passages_column_is_found_or_named(api, content, options):
    api.succeeded(api.send_file(content, into="corpus", **options))
    assert (list(corpus(api)), api.pairs()) == (["a", "b"], [])


@on_sqlite
def test_what_is_no_corpus_is_refused_with_its_fix(api):
    error = api.ended(api.send_file("id,body\n1,a\n", into="corpus"))["error"]
    assert (error["error"], error["fixes"][0]["options"]) == (
        "mapping_required",
        {"positive": "NAME"},
    )
    assert refused(api.send_file("text\na\n", into="corpus", tag="x")) == (400, "invalid_request")
    filtered = api.ended(api.send_file(zipped(BEIR), into="corpus", where="title=Refunds"))
    assert "taken whole" in filtered["error"]["message"]
    assert send(api, ["a"], metadata_column="url")["error"]["error"] == "mapping_required"
    assert (send(api, ["a", ""], invalid_row_policy="fail")["status"], corpus(api)) == (
        "failed",
        {},
    )


def test_every_row_is_counted_and_a_dry_run_counts_the_same(api):
    api.succeeded(
        api.send_file("text,url,lang\na,/old,en\n", into="corpus", metadata_column=["url", "lang"])
    )
    content = 'text,url\na,/a\n" b ",/b\nb,\n,/empty\n'
    asked = {"into": "corpus", "metadata_column": "url"}
    trial = api.succeeded(api.send_file(content, **asked, dry_run=True))
    assert list(corpus(api)) == ["a"]
    job = api.succeeded(api.send_file(content, **asked))
    assert job["counts"] == trial["counts"]
    assert some(job["counts"]) == {"rows": 4, "created": 1, "duplicates": 2, "rejected": 1}
    assert [(one["line"], one["error"]) for one in api.rejects(job)] == [(5, "empty_text")]
    assert corpus(api) == {"a": {"url": "/a", "lang": "en"}, "b": {"url": "/b"}}


def test_a_source_is_kept_in_step_and_never_removes_what_another_supplies(api):
    send(api, "abc", source="help")
    send(api, "b")
    trial, job = send(api, "cd", source="help", dry_run=True), send(api, "cd", source="help")
    assert job["counts"] == trial["counts"]
    expected = {"rows": 2, "created": 1, "duplicates": 1, "removed": 1, "kept": 1}
    assert some(job["counts"]) == expected
    assert (list(corpus(api)), list(corpus(api, source="help"))) == (list("bcd"), list("cd"))
    [source] = api.everything(f"{api.dataset}/sources")
    assert (source["name"], source["count"]) == ("help", 2)


@on_sqlite
def test_a_sync_that_would_lose_most_of_its_passages_must_be_allowed(api):
    send(api, map(str, range(4500)), source="help")
    assert send(api, "a", source="help")["error"]["error"] == "too_many_removals"
    assert ok(api.get(f"{api.dataset}/corpus"))["total_count"] == 4500
    assert send(api, "a", source="help", allow_removals=True)["counts"]["removed"] == 4500
    assert list(corpus(api)) == ["a"]


def test_taking_an_import_back_leaves_the_passages_that_another_holds(api):
    first, _ = send(api, "ab"), send(api, "bc")
    for dry_run, left in ((True, "abc"), (False, "bc")):
        back = {"filter": {"import_id": first["id"]}, "action": "delete", "dry_run": dry_run}
        job = api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=back))
        assert (job["counts"]["passages_deleted"], list(corpus(api))) == (1, list(left))


def test_the_playground_follows_the_corpus(api):
    def found():
        return {hit["text"]: hit["example_id"] for hit in search(api, "apples")["data"]}

    send(api, ["red apples", "green apples", *map(str, range(2000))], source="help")
    assert found() == {"red apples": None, "green apples": None}
    pair = ok(save(api, "q", "red apples"))
    assert found() == {"red apples": pair["id"], "green apples": None}
    send(api, ["old apples", *map(str, range(2000))], source="help")
    assert found() == {"red apples": pair["id"], "old apples": None}


def test_a_version_freezes_the_corpus_for_its_beir_export(api):
    add(api, [("q", "in both", "only a negative")])
    bare = freeze(api)
    assert "no corpus" in api.get(f"{bare}/export?profile=beir").headers["Feedline-Warning"]
    send(api, ["only here", "in both"], source="help")
    version = freeze(api, for_export={"profile": "beir"})
    send(api, ["later"], source="help")
    exported = [entry["text"] for entry in exported_corpus(api, version)]
    assert exported == ["only here", "in both", "only a negative"]
    assert ok(api.get(version))["corpus_count"] == 2
    assert "Feedline-Warning" not in api.get(f"{version}/export?profile=beir").headers
    assert download(api, version, "full") == download(api, bare, "full")


def test_a_beir_zip_gives_its_pairs_and_its_corpus(api):
    asked = {"tags_column": "split", "metadata_column": "corpus_id"}
    trial = api.succeeded(api.send_file(zipped(BEIR), **asked, dry_run=True))
    job = api.succeeded(api.send_file(zipped(BEIR), **asked))
    counts = {"rows": 4, "created": 2, "rejected": 2, "passages": 3, "passages_created": 3}
    assert (some(job["counts"]), trial["counts"]) == (counts, job["counts"])
    rejects = [(one["line"], one["error"]) for one in api.rejects(job)]
    assert rejects == [(3, "not_relevant"), (4, "unknown_id")]
    assert texts(api) == [("Open?", "At nine."), ("Refund?", "Five days.")]
    assert (list(api.tags()), api.pairs()[1]["metadata"]) == (
        ["test", "train"],
        {"corpus_id": "d1"},
    )
    described = {"Five days.": {"title": "Refunds", "url": "/r"}}
    assert corpus(api) == described | {"At nine.": {}, "Only a title": {}}


@on_sqlite
def test_a_beir_export_imports_again_to_the_same_pairs_and_corpus(api):
    api.succeeded(api.send_file(zipped(BEIR)))
    add(api, [(f"Ação {n}\t\u2028\n世界", "Five days.") for n in range(30)])
    version, copy = freeze(api, eval_fraction=0.3), api.new_dataset("copy")
    assert not api.succeeded(api.send_file(download(api, version, "beir"), copy))["counts"][
        "rejected"
    ]
    assert (sorted(texts(api, copy)), corpus(api, copy)) == (sorted(texts(api)), corpus(api))
    assert exported_corpus(api, freeze(api, copy)) == exported_corpus(api, version)


@on_sqlite
def test_a_layout_syncs_both_its_pairs_and_its_corpus(api):
    api.succeeded(api.send_file(json.dumps(LLAMAINDEX), source="set"))
    less = LLAMAINDEX | {"corpus": {"d1": "Five days."}, "relevant_docs": {"q1": ["d1"]}}
    counts = api.succeeded(api.send_file(json.dumps(less), source="set"))["counts"]
    assert (counts["removed"], counts["passages_removed"]) == (1, 2)
    assert (texts(api), list(corpus(api))) == ([("Refund?", "Five days.")], ["Five days."])


@on_sqlite
@pytest.mark.parametrize("indent", [None, 4])
def test_llamaindex_gives_its_pairs_and_its_corpus(api, indent):
    job = api.succeeded(api.send_file(json.dumps(LLAMAINDEX, indent=indent)))
    assert texts(api) == [("Refund?", "Five days."), ("Refund?", "By card.")]
    assert list(corpus(api)) == list(LLAMAINDEX["corpus"].values())
    assert [one["error"] for one in api.rejects(job)] == ["unknown_id"]


@on_sqlite
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"corpus.jsonl": BEIR["set/corpus.jsonl"]}), "lacks queries.jsonl"),
        (zipped({"a/corpus.jsonl": "", "b/corpus.jsonl": ""}), "2 corpora"),
        (zipped(BEIR)[:60] + b"\xff" * 20 + zipped(BEIR)[80:], "damaged"),
        (json.dumps(LLAMAINDEX)[:-30], "The JSON breaks"),
    ],
    ids=["no queries", "two sets", "damaged", "cut short"],
)
def test_a_broken_layout_writes_nothing(api, content, cause):
    job = api.ended(api.send_file(content))
    assert (cause in job["error"]["message"], corpus(api), api.pairs()) == (True, {}, [])


@on_sqlite
def test_the_command_previews_and_imports_a_beir_folder(stack, api, tmp_path):
    with zipfile.ZipFile(io.BytesIO(zipped(BEIR))) as archive:
        archive.extractall(tmp_path)
    shown = stack.run("import", tmp_path / "set", "--preview", api=api).stdout
    assert ("Refund?" in shown, "Only a title" in shown) == (True, False)
    assert stack.run("import", tmp_path / "set", "--into=corpus", api=api).returncode == 0
    assert (len(stack.run("corpus", api=api).stdout.splitlines()), api.pairs()) == (4, [])
    done = stack.run("import", tmp_path, api=api)
    assert (done.returncode, "no corpus.jsonl" in done.stderr) == (1, True)


@on_sqlite
def test_a_retry_does_not_undo_a_later_sync_of_the_corpus(api):
    early = api.ended(api.send_file(zipped(BEIR), source="set", invalid_row_policy="fail"))
    send(api, ["later"], source="set")
    assert refused(api.post(f"/api/v1/jobs/{early['id']}/retry")) == (409, "sync_superseded")


def test_the_command_spells_counts_as_words():
    counts = {"rows": 1, "created": 1, "passages_created": 1, "passages_removed": 2}
    assert in_words(counts) == "1 row, 1 created, 1 passage created, 2 passages removed"


def read_all(content, format=None, **limits):
    options = ReadOptions(format=format)
    return list(open_reading(io.BytesIO(content), options, Limits(**limits)).rows())


def test_a_zip_that_says_it_unpacks_out_of_all_proportion_is_not_unpacked():
    file = io.BytesIO(zipped(BEIR))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("set/qrels/dev.tsv", "")
        archive.getinfo("set/qrels/dev.tsv").file_size = 2 << 30
    with pytest.raises(TooLarge, match="100 times"):
        read_all(file.getvalue())


def test_gzip_inside_a_zip_does_not_get_round_its_limit():
    splits = {f"set/qrels/{n}.tsv": gzip.compress(b"q1\td1\t0\n" * 1000) for n in range(5)}
    with pytest.raises(UnsupportedFormat, match="gzip"):
        read_all(zipped(BEIR | splits), max_gunzipped_bytes=10_000)


@pytest.mark.parametrize("layout", ["beir", "llamaindex"])
def test_a_passage_counts_against_the_limit_each_time_that_it_is_judged(layout):
    def content(times):
        if layout == "llamaindex":
            parts = {"corpus": {"d1": "p" * 2000}, "relevant_docs": {"q1": ["d1"] * times}}
            return json.dumps(LLAMAINDEX | parts).encode()
        long = lines([{"_id": "d1", "text": "p" * 2000}])
        return zipped(BEIR | {"set/corpus.jsonl": long, "set/qrels/a.tsv": "q1\td1\t1\n" * times})

    assert len(read_all(content(5), max_gunzipped_bytes=20_000)) > 5
    with pytest.raises(TooLarge, match="FEEDLINE_MAX_GUNZIPPED_BYTES"):
        read_all(content(50), max_gunzipped_bytes=20_000)


@pytest.mark.parametrize("format", [None, "xlsx"])
def test_a_zip_with_an_endless_list_of_files_is_refused_before_that_is_loaded(format):
    with pytest.raises(TooLarge, match="too many files"):
        read_all(zipped(BEIR | {f"{n}{'x' * 60_000}": "" for n in range(80)}), format)
