import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.datasets.metadata import MAX_BYTES, InvalidMetadata, pack_metadata, spellings
from tests.support.api import ok, refused
from tests.support.curating import (
    change,
    lines,
    new_tag,
    promote,
    record,
    review,
    save,
    search,
)

FULL = {f"key {number}": number for number in range(32)}
awkward = st.text('a",: \n\\{}', max_size=4)


def import_about(api, *abouts, **options):
    rows = [{"anchor": "q", "positive": "p", "about": about} for about in abouts]
    return api.succeeded(api.send_file(lines(rows), metadata_column="about", **options))


def anchors(api, **filters):
    found = [pair["anchor"] for pair in api.pairs(**filters)]
    page = ok(api.get(f"{api.dataset}/examples", params=filters | {"limit": 1}))
    assert page["total_count"] == len(found)
    return "".join(found)


@pytest.mark.parametrize(
    "metadata",
    [
        {"a": None},
        {"a": [1]},
        {"a": {}},
        {"a": float("nan")},
        {"a": 2**64},
        {"a": "\ud800"},
        {"": 1},
        FULL | {"one more": 1},
    ],
)
def test_what_metadata_cannot_hold(metadata):
    with pytest.raises(InvalidMetadata):
        pack_metadata(metadata)


def test_the_size_limit_counts_bytes_of_compact_json():
    largest = {"b": True, "é": "x" * (MAX_BYTES - 18)}
    assert len(orjson.dumps(largest)) == MAX_BYTES and pack_metadata(largest)
    with pytest.raises(InvalidMetadata, match="8,193 bytes"):
        pack_metadata(largest | {"b": False})


@given(st.dictionaries(awkward.filter(bool), awkward, min_size=1), awkward.filter(bool), awkward)
def test_a_filter_finds_whole_entries_only(metadata, key, value):
    packed = pack_metadata(metadata).decode()
    for entry in [(key, value), *metadata.items()]:
        found = any(part in packed for part in spellings(*entry))
        assert found == (entry in metadata.items())


def test_a_filters_number_finds_its_digits_however_long_it_is():
    packed = pack_metadata({"id": str(10**30)}).decode()
    assert any(part in packed for part in spellings("id", 10**30))


def test_only_a_real_change_of_metadata_raises_the_revision(api):
    about = {"id": 2**63, "score": 0.5, "ok": True, "text": "a\0é"}
    pair = ok(save(api, "q", metadata=about), 201)
    assert (pair["metadata"], ok(save(api, "other"))["metadata"]) == (about, {})
    assert ok(change(api, pair, metadata=dict(reversed(about.items())))) == pair
    assert ok(change(api, pair, negative=None)) == pair
    pair = ok(change(api, pair, metadata=about | {"ok": 1}))
    assert (pair["revision"], type(pair["metadata"]["ok"])) == (2, int)
    assert refused(change(api, pair, metadata={"a": []})) == (400, "invalid_metadata")
    assert refused(save(api, "q", metadata=FULL)) == (400, "invalid_metadata")
    assert ok(change(api, pair, metadata={}))["metadata"] == {}


def test_an_import_overwrites_keys_until_a_person_edits_them(api):
    import_about(api, {"url": "/old", "lang": "en"})
    import_about(api, {"url": "/new"}, tag="x")
    [pair] = api.pairs()
    assert (pair["metadata"], pair["revision"]) == ({"url": "/new", "lang": "en"}, 2)
    ok(change(api, pair, metadata={"url": "/mine"}))
    import_about(api, {"url": "/newer", "id": 7})
    assert api.pairs()[0]["metadata"] == {"url": "/mine", "id": 7}


def test_a_row_whose_pair_has_no_room_for_its_metadata_is_a_reject(api):
    for dry_run in (True, False):
        job = import_about(api, FULL, {"one more": 1}, dry_run=dry_run)
        assert [(r["line"], r["error"]) for r in api.rejects(job)] == [(2, "invalid_metadata")]
    assert api.pairs()[0]["metadata"] == FULL


def test_a_promotion_adds_what_fits_of_its_results_metadata(api):
    ok(save(api, "q", "b", metadata={"doc": "mine"}))
    event = search(texts="ab")
    for result in event["results"]:
        result["metadata"] = {"nested": {}, "long": "x" * MAX_BYTES, "doc": 7, "lang": "en"}
    ok(record(api, event))
    ok(review(api, "++", missing_positives=["m"]))
    ok(promote(api))
    abouts = [pair["metadata"] for pair in api.pairs()]
    assert abouts == [{"doc": "mine", "lang": "en"}, {"doc": 7, "lang": "en"}, {}]


def test_pairs_filter_by_metadata_and_by_several_tags(api):
    x, y = new_tag(api, "x"), new_tag(api, "y")
    a = ok(save(api, "a", tag_ids=[x, y], metadata={"lang": "en", "n": 4, "a.b": True}))
    ok(save(api, "b", tag_ids=[y], metadata={"lang": "EN", "n": "4"}))
    c = ok(save(api, "c", metadata={"lang": "en-GB", "n": 40}))
    assert (
        anchors(api, **{"metadata.lang": "en"}) == anchors(api, **{"metadata.a.b": "true"}) == "a"
    )
    assert anchors(api, **{"metadata.n": "4"}) == "ab"
    assert anchors(api, **{"metadata.n": "4", "metadata.lang": "EN"}, tag_id=y) == "b"
    assert anchors(api, tag_id=[x, y]) == "ab"
    assert anchors(api, tag_id=[x, y], origin="manual", q="b") == "b"
    assert (anchors(api, exclude_tag_id=x), anchors(api, exclude_tag_id=[x, y])) == ("bc", "c")
    assert anchors(api, tag_id=y, exclude_tag_id=x) == "b"
    assert anchors(api, ids=[c["id"], a["id"]]) == "ac"
    assert anchors(api, ids=[c["id"], a["id"]], tag_id=[x, y]) == "a"

    def refusal(query):
        return refused(api.get(f"{api.dataset}/examples?{query}"))[0]

    assert refusal("tag_id=999999999") == refusal("exclude_tag_id=999999999") == 404
    assert refusal("source=none") == 404
    assert (
        refusal("metadata.n=4&metadata.n=5") == refusal("q=a&q=b") == refusal("metadata=1") == 400
    )
    for wanted in ({"metadata": {"n": 4}}, {"metadata.n": "4", "origin": "manual"}):
        body = {"action": "delete", "dry_run": True, "filter": wanted}
        job = api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=body))
        assert job["counts"]["matched"] == 2
