"""The suppliers that pairs from 0.1.0 are given, which err toward keeping."""

from tests.support.api import ok, refused
from tests.support.curating import review_of


def suppliers(api, dataset, **filters):
    """The kinds of each pair's suppliers."""
    return [
        [one["kind"] for one in api.everything(f"{dataset}/examples/{pair['id']}/suppliers")]
        for pair in api.pairs(dataset, **filters)
    ]


def test_every_old_pair_has_a_supplier(upgraded):
    api, dataset = upgraded.api, upgraded.history.datasets["default"]
    assert all(suppliers(api, dataset))
    assert suppliers(api, dataset, q="manual") == [["person"]]
    assert suppliers(api, dataset, q="In a workbook") == [["import"]]
    assert suppliers(api, dataset, event_id="two") == [["promotion"]]
    assert suppliers(api, dataset, q="deleted", origin="search_feedback") == [["person"]] * 2


def test_an_old_import_that_was_taken_back_says_so(upgraded):
    jobs = {name: upgraded.api.job(job) for name, job in upgraded.history.jobs.items()}
    assert [name for name, job in jobs.items() if job["taken_back_at"]] == ["parquet"]


def test_taking_back_an_old_import_that_a_later_one_overlaps_must_be_allowed(upgraded):
    api, history = upgraded.api, upgraded.history
    dataset = history.datasets["overlap"]

    def take_back(name, **more):
        body = {"action": "delete", "filter": {"import_id": history.jobs[name]["id"]}, **more}
        return api.post(f"{dataset}/examples/bulk", json=body)

    assert refused(take_back("first overlap")) == (409, "suppliers_unknown")
    assert api.succeeded(take_back("second overlap", dry_run=True))["counts"]["deleted"] == 1
    # Importing the later file again is what makes its pairs known.
    later = "anchor,positive\noverlap 3?,Answer 3 to overlap.\n"
    api.succeeded(api.send_file(later, dataset))
    counts = api.succeeded(take_back("first overlap", allow_removals=True))["counts"]
    assert counts == {"matched": 4, "deleted": 1, "kept": 3}
    assert "overlap 2?" not in [pair["anchor"] for pair in api.pairs(dataset)]


def test_correcting_an_old_review_replaces_its_pair_and_hands_on_its_tags(upgraded):
    api, dataset = upgraded.api, upgraded.history.datasets["default"]
    [old] = api.pairs(dataset, event_id="two")
    tags = sorted([*old["tag_ids"], api.tags(dataset)["Geprüft"]["id"]])
    ok(api.put(f"{dataset}/examples/{old['id']}", json={"expected_revision": 1, "tag_ids": tags}))
    ok(api.put(f"{dataset}/retrieval-events/two/review", json=review_of("+-.")))
    result = api.succeeded(api.post(f"{dataset}/retrieval-events/two/promote"))["result"]
    [new] = api.pairs(dataset, event_id="two")
    assert (result["retracted_ids"], new["negative"], new["tag_ids"]) == ([old["id"]], "b", tags)
