import csv
import io
import json
import random
import zipfile

import pyarrow.parquet
import pytest

from tests.support.api import ok, refused
from tests.versions.frozen import TABLES, add, download, freeze, rows_of

ROWS = [
    ("a", "p", "n", "x, y", "Ç"),
    ("=b", 'say "hi"\nto 世界\u2028!'),
    ("a", "p", "m"),
    ("c", "n", "p"),
    ("a", "q"),
]


@pytest.fixture
def version(api):
    add(api, ROWS)
    return freeze(api)


def distinct(values):
    return list(dict.fromkeys(values))


def unzip(content):
    """The corpus, the queries, and each split's judgments, all as texts."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name).splitlines() for name in archive.namelist()}
    corpus, queries = (
        [json.loads(line) for line in files.pop(name)] for name in ("corpus.jsonl", "queries.jsonl")
    )
    texts = {entry["_id"].encode(): entry["text"] for entry in corpus + queries}
    assert len(texts) == len(corpus) + len(queries)
    judgments = {}
    for name, (header, *lines) in files.items():
        assert header == b"query-id\tcorpus-id\tscore"
        cells = (line.split(b"\t") for line in lines)
        judgments[name] = [(texts[query], texts[passage]) for query, passage, _ in cells]
    return [e["text"] for e in corpus], [e["text"] for e in queries], judgments


def test_each_profile_has_its_columns_in_order(api, version):
    def table(profile):
        rows = rows_of(api, version, profile)
        return [list(rows[0]), *(tuple(row.values()) for row in rows)]

    assert table("pairs") == [["anchor", "positive"], ("a", "p"), ROWS[1], ("c", "n"), ("a", "q")]
    assert table("triplets") == [["anchor", "positive", "negative"], ROWS[0][:3], *ROWS[2:4]]
    assert table("flagembedding") == [
        ["query", "pos", "neg"],
        ("c", ["n"], ["p"]),
        ("a", ["p", "q"], ["n", "m"]),
    ]
    assert table("full")[:2] == [
        ["id", "anchor", "positive", "negative", "origin", "tags", "metadata"],
        (api.pairs()[0]["id"], "a", "p", "n", "import", ["x, y", "Ç"], {}),
    ]


@pytest.mark.parametrize("texts", [3, 500])
def test_every_split_of_every_profile_is_what_the_pairs_imply(api, texts):
    rng = random.Random(texts)
    rows = [
        (f"a{rng.randrange(400)}", f"t{positive}", rng.choice([None, None, f"t{negative}"]))
        for positive, negative in (rng.sample(range(texts), 2) for _ in range(1200))
    ]
    add(api, rows)
    path = freeze(api, eval_fraction=0.3)
    frozen, told = api.everything(f"{path}/examples"), ok(api.get(path))["profiles"]
    passages = distinct(t for pair in frozen for t in (pair["positive"], pair["negative"]) if t)
    for split in ("train", "eval", "all"):
        chosen = [pair for pair in frozen if split in (pair["split"], "all")]
        pairs = [(pair["anchor"], pair["positive"], pair["negative"]) for pair in chosen]
        matches = distinct(pair[:2] for pair in pairs)
        triplets = [pair for pair in pairs if pair[2]]
        groups = {anchor: [p for p in pairs if p[0] == anchor] for anchor, _, _ in triplets}
        got = {
            profile: [tuple(row.values()) for row in rows_of(api, path, profile, split=split)]
            for profile in TABLES
        }
        assert (got["pairs"], got["triplets"]) == (matches, triplets)
        assert [row[1:4] for row in got["full"]] == pairs
        assert sorted(got["flagembedding"]) == sorted(
            (anchor, distinct(p[1] for p in group), distinct(p[2] for p in group if p[2]))
            for anchor, group in groups.items()
        )
        corpus, queries, judgments = unzip(download(api, path, "beir", split=split))
        assert (corpus, queries) == (passages, distinct(pair[0] for pair in pairs))
        got["beir"] = [match for lines in judgments.values() for match in lines]
        assert sorted(got["beir"]) == sorted(matches)
        for profile, found in got.items():
            used = sum(map(len, groups.values())) if profile == "flagembedding" else len(found)
            assert told[profile][split] == {"rows": len(found), "left_out": len(pairs) - used}


def test_the_default_split_is_train_but_all_for_full_and_beir(api):
    add(api, [(f"a{n}", "p", "n") for n in range(40)])
    path = freeze(api, eval_fraction=0.5)
    for profile in [*TABLES, "beir"]:
        default, other = ("all", "train") if profile in ("full", "beir") else ("train", "all")
        content = download(api, path, profile)
        assert content == download(api, path, profile, split=default)
        assert content != download(api, path, profile, split=other)
    assert list(unzip(content)[2]) == ["qrels/train.tsv", "qrels/test.tsv"]


def test_parquet_holds_what_json_lines_do(api, version):
    add(api, [(f"long {n}", "é" * 200_000, "n") for n in range(25)])
    for path in (version, freeze(api)):
        for profile in TABLES:
            content = download(api, path, profile, format="parquet")
            table = pyarrow.parquet.read_table(pyarrow.BufferReader(content))
            rows = rows_of(api, path, profile)
            rows = [row | {"metadata": "{}"} if profile == "full" else row for row in rows]
            assert (table.to_pylist(), table.column_names) == (rows, list(rows[0]))


def test_csv_escapes_formulas_and_spells_out_lists(api, version):
    def table(profile):
        content = download(api, version, profile, format="csv").decode("utf-8-sig")
        return list(csv.reader(io.StringIO(content, newline="")))

    assert table("pairs")[:3] == [["anchor", "positive"], ["a", "p"], ["'=b", ROWS[1][1]]]
    assert table("flagembedding")[2] == ["a", '["p","q"]', '["n","m"]']
    assert table("full")[1][1:] == ["a", "p", "n", "import", "x, y, Ç", "{}"]


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_full_export_imports_again(api, version, format):
    copy = api.new_dataset("copy")
    content = download(api, version, "full", format=format)
    api.succeeded(api.send_file(content, copy, tags_column="tags"))
    fields = "anchor", "positive", "negative", "tag_ids"
    assert [[p[f] for f in fields] for p in api.pairs(copy)] == [
        [p[f] for f in fields] for p in api.pairs()
    ]


def test_an_export_with_no_rows_is_refused_with_the_reason(api):
    empty = freeze(api)
    add(api, [("a", "p")])
    path = freeze(api)
    for version, query, reason in [
        (empty, "profile=full", "No pair is selected"),
        (path, "profile=triplets", "negative"),
        (path, "profile=flagembedding", "negative"),
        (path, "profile=beir&split=eval", "eval_fraction of 0"),
    ]:
        response = api.get(f"{version}/export?{query}")
        assert refused(response) == (409, "empty_export")
        assert reason in response.json()["message"]


def test_a_missing_profile_or_a_format_that_beir_lacks_is_refused(api, version):
    for query in ("", "profile=other", "profile=beir&format=csv", "profile=full&split=test"):
        assert refused(api.get(f"{version}/export?{query}")) == (400, "invalid_request")
