import csv
import hashlib
import io
import json
from itertools import chain, product

import pyarrow.parquet
import pytest

from app.versions.freezing import BATCH_ROWS, PairSelector
from app.versions.models import Version
from app.versions.schemas import VersionIn
from tests.support.api import ok, refused
from tests.versions.frozen import TABLES, add, download, freeze, rows_of

ROWS = [("a", "p", "n", "x", "y"), ("b", "p", None, "y"), ("c", "q", None, "z"), ("d", "r")]


def anchors(api, version, **options):
    return [row["anchor"] for row in rows_of(api, version, "full", **options)]


def test_a_version_records_ids_texts_origins_tags_and_a_digest(api):
    add(api, ROWS)
    path = freeze(api, name="first")
    version, frozen, live = ok(api.get(path)), api.everything(f"{path}/examples"), api.pairs()
    assert (version["name"], version["pair_count"], version["eval_fraction"]) == ("first", 4, 0)
    assert version["sha256"] == hashlib.sha256(download(api, path, "full")).hexdigest()
    fields = "id", "anchor", "positive", "negative", "origin", "origin_label"
    assert [[p[f] for f in fields] for p in frozen] == [[p[f] for f in fields] for p in live]
    assert [pair["tags"] for pair in frozen] == [["x", "y"], ["y"], ["z"], []]
    assert api.everything(f"{api.dataset}/versions") == [version]


@pytest.mark.parametrize(
    ("wanted", "excluded", "expected"),
    [("xy", "", "ab"), ("xz", "", "ac"), ("", "xz", "bd"), ("yz", "x", "bc")],
)
def test_a_pair_needs_any_wanted_tag_and_no_excluded_one(api, wanted, excluded, expected):
    add(api, ROWS)
    add(api, [("other", "p", None, "x", "y", "z")], api.new_dataset("other"))
    ids = {name: tag["id"] for name, tag in api.tags().items()}
    path = freeze(api, tag_ids=[ids[n] for n in wanted], exclude_tag_ids=[ids[n] for n in excluded])
    assert anchors(api, path) == list(expected)
    selection = ok(api.get(path))["selection"]
    assert (selection["tags"], selection["exclude_tags"]) == (list(wanted), list(excluded))


def test_an_unknown_tag_or_a_bad_fraction_is_refused_before_queuing(stack, api):
    other = stack.client()
    add(other, ROWS)
    versions, foreign = f"{api.dataset}/versions", other.tags()["x"]["id"]
    for field in ("tag_ids", "exclude_tag_ids"):
        assert refused(api.post(versions, json={field: [foreign]})) == (404, "not_found")
    for fraction in (-0.1, 1.5, "0.1"):
        assert refused(api.post(versions, json={"eval_fraction": fraction}))[0] == 400
    assert api.everything("/api/v1/jobs") == []


def test_the_split_goes_by_anchor_and_lasts_across_versions(api):
    spellings = ("Ação número {}", "AÇÃO  NÚMERO\n{}", "ação número{}")
    add(api, [(form.format(n), f"p{n}") for n in range(300) for form in spellings])
    first = freeze(api, eval_fraction=0.2)
    add(api, [(f"later {n}", "p") for n in range(100)])
    second = freeze(api, eval_fraction=0.2)

    def positives(path, split):
        return {row["positive"] for row in rows_of(api, path, "pairs", split=split)} - {"p"}

    held_out = positives(first, "eval")
    assert 40 <= len(held_out) <= 80
    assert held_out.isdisjoint(positives(first, "train"))
    assert positives(second, "eval") == held_out
    listed = api.everything(f"{first}/examples")
    assert {pair["positive"] for pair in listed if pair["split"] == "eval"} == held_out


def test_frozen_pairs_come_in_pages(api):
    add(api, [(f"é{n}", "line\nbreak") for n in range(1100)])
    examples = f"{freeze(api)}/examples"
    assert [pair["anchor"] for pair in api.everything(examples)] == [f"é{n}" for n in range(1100)]
    assert ok(api.get(examples))["total_count"] == 1100
    for cursor in (3, "3.1", f"{10**17}.1"):
        assert refused(api.get(examples, params={"cursor": cursor})) == (400, "invalid_request")


def test_an_archived_dataset_is_frozen_and_exported_but_keeps_its_versions(api):
    add(api, ROWS)
    ok(api.post(f"{api.dataset}/archive"))
    path = freeze(api)
    assert anchors(api, path) == list("abcd")
    assert refused(api.delete(path)) == (409, "dataset_archived")


def test_deleting_a_version_removes_its_file_and_nothing_else(stack, api):
    add(api, ROWS)
    gone, kept = freeze(api), freeze(api)
    with stack.db.read() as session:
        key = session.get_one(Version, int(gone.rpartition("/")[2])).file_key
    ok(api.delete(gone), 204)
    assert refused(api.get(gone)) == (404, "not_found")
    assert not stack.runtime.storage.exists(key)
    assert (len(anchors(api, kept)), len(api.pairs())) == (4, 4)


def test_a_version_is_not_found_under_another_dataset(api):
    version_id = freeze(api).rpartition("/")[2]
    elsewhere = f"{api.new_dataset('other')}/versions/{version_id}"
    for path in ("", "/examples", "/export?profile=full"):
        assert refused(api.get(elsewhere + path)) == (404, "not_found")


def test_every_export_is_the_same_bytes_whatever_happens_to_the_live_pairs(api):
    add(api, ROWS)
    path, pairs = freeze(api), f"{api.dataset}/examples"
    asked = [("beir", "jsonl"), *product(TABLES, ["jsonl", "parquet", "csv"])]

    def seen():
        exports = [download(api, path, profile, format=format) for profile, format in asked]
        return exports, ok(api.get(path)), api.everything(f"{path}/examples")

    before, (edited, retagged, deleted, _), tags = seen(), api.pairs(), api.tags()
    change = {"anchor": "new", "positive": "texts", "expected_revision": 1}
    ok(api.put(f"{pairs}/{edited['id']}", json=change))
    item = {"example_id": retagged["id"], "expected_revision": 1, "tag_ids": [tags["x"]["id"]]}
    ok(api.post(f"{pairs}/tags", json={"items": [item]}))
    ok(api.delete(f"{pairs}/{deleted['id']}"))
    ok(api.put(f"{api.project}/tags/{tags['y']['id']}", json={"name": "renamed"}))
    ok(api.delete(f"{api.project}/tags/{tags['z']['id']}"))
    add(api, [("later", "p")])
    assert anchors(api, freeze(api)) == ["new", "b", "d", "later"]
    ok(api.post(f"{api.dataset}/archive"))
    assert seen() == before


def test_a_freeze_sees_nothing_that_is_written_while_it_reads(stack, api):
    add(api, [(f"a{n}", "p", None, "x") for n in range(2 * BATCH_ROWS + 1)])
    dataset_id, tag_id = int(api.dataset.rpartition("/")[2]), api.tags()["x"]["id"]
    with stack.db.snapshot() as session:
        selector = PairSelector(session, dataset_id, VersionIn())
        add(api, [("before the first batch", "p", None, "unknown to the freeze")])
        batches = selector.pairs()
        frozen = next(batches)
        everything = {"filter": {"tag_id": tag_id}, "action": "delete"}
        api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=everything))
        frozen += chain.from_iterable(batches)
    assert len(api.pairs()) == 1
    assert [pair["tags"] for pair in frozen] == [["x"]] * (2 * BATCH_ROWS + 1)


def test_for_an_export_a_version_is_reused_only_if_it_is_the_same_in_every_respect(stack, api):
    def for_export(**asked):
        return freeze(api, for_export={"profile": "full"}, **asked)

    add(api, ROWS)
    x, y = (api.tags()[name]["id"] for name in "xy")
    first = for_export(name="first", tag_ids=[x, y])
    files = set((stack.runtime.storage.folder / "versions").iterdir())
    assert for_export(tag_ids=[y, x]) == for_export(name="first", tag_ids=[x, y]) == first
    assert set((stack.runtime.storage.folder / "versions").iterdir()) == files
    others = [
        freeze(api, tag_ids=[x, y]),
        for_export(tag_ids=[y]),
        for_export(tag_ids=[x, y], name="second"),
        for_export(tag_ids=[x, y], eval_fraction=1e-9),
        for_export(tag_ids=[x, y], split_by="passage"),
    ]
    change = {"metadata": {"url": "/a"}, "expected_revision": 1}
    ok(api.put(f"{api.dataset}/examples/{api.pairs()[0]['id']}", json=change))
    others.append(for_export(tag_ids=[x, y]))
    assert len({first, *others}) == len(api.everything(f"{api.dataset}/versions")) == 7


def test_a_version_keeps_metadata_and_its_download_has_its_name(api):
    metadata = {"id": 7, "url": "/ação", "live": True}
    ok(
        api.post(
            f"{api.dataset}/examples", json={"anchor": "a", "positive": "p", "metadata": metadata}
        )
    )
    path = freeze(api, name='Março "v2"/x')
    assert rows_of(api, path, "full")[0]["metadata"] == metadata
    assert api.everything(f"{path}/examples")[0]["metadata"] == metadata
    [row] = csv.DictReader(
        io.StringIO(download(api, path, "full", format="csv").decode("utf-8-sig"))
    )
    table = pyarrow.parquet.read_table(io.BytesIO(download(api, path, "full", format="parquet")))
    assert json.loads(row["metadata"]) == json.loads(table["metadata"][0].as_py()) == metadata
    disposition = api.get(f"{path}/export?profile=full").headers["Content-Disposition"]
    assert disposition.endswith(f"=version-{path.rpartition('/')[2]}-Marco-v2-x-full-all.jsonl")
