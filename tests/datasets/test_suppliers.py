"""A withdrawal deletes a pair only when nobody else supplies it."""

import json

from app.datasets.suppliers import last_supplied
from tests.imports.files import pair_count
from tests.imports.test_recovery import cancelled_halfway
from tests.support.api import ok, refused
from tests.support.curating import (
    change,
    event_path,
    import_pairs,
    new_tag,
    pair_path,
    promoted,
    save,
    texts_of,
)


def take_back(api, job, narrowed=None, **more):
    body = {"action": "delete", "filter": {"import_id": job["id"]} | (narrowed or {}), **more}
    return api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=body))["counts"]


def test_taking_back_one_of_two_overlapping_imports_leaves_the_other_whole(api):
    size = 5000  # past one bitmap, and one step
    first, second = (
        import_pairs(api, map("q{}".format, range(size))),
        import_pairs(api, map("q{}".format, range(size + 100))),
    )
    for dry_run in (True, False):
        assert api.job(first)["taken_back_at"] is None
        counts = take_back(api, first, dry_run=dry_run, expected_count=size)
        assert counts == {"matched": size, "deleted": 0, "kept": size}
    assert api.job(first)["taken_back_at"] and pair_count(api) == size + 100
    assert take_back(api, first)["matched"] == 0
    assert take_back(api, second) == {"matched": size + 100, "deleted": size + 100, "kept": 0}
    assert pair_count(api) == 0


def test_an_import_that_was_taken_back_cannot_be_retried(api):
    job = cancelled_halfway(api)
    assert take_back(api, job)["deleted"] == job["counts"]["created"]
    assert refused(api.post(f"/api/v1/jobs/{job['id']}/retry")) == (409, "import_taken_back")
    assert pair_count(api) == 0


def test_with_more_filters_an_import_is_withdrawn_only_from_the_matches(api):
    job, _ = import_pairs(api, ["a1", "a2", "b"]), import_pairs(api, ["a1"])
    assert take_back(api, job, {"q": "a"}) == {"matched": 2, "deleted": 1, "kept": 1}
    assert api.job(job)["taken_back_at"] is None
    assert take_back(api, job) == {"matched": 1, "deleted": 1, "kept": 0}
    assert [pair["anchor"] for pair in api.pairs()] == ["a1"]


def test_another_datasets_import_is_not_taken_back(api, stack):
    job = import_pairs(api, "a")
    other, body = stack.client(), {"action": "delete", "filter": {"import_id": job["id"]}}
    assert refused(other.post(f"{other.dataset}/examples/bulk", json=body)) == (404, "not_found")
    assert api.job(job)["taken_back_at"] is None and pair_count(api) == 1


def test_a_corrected_review_leaves_what_a_person_saved_or_a_file_holds(api):
    *_, only_promoted = promoted(api, "+++")["example_ids"]
    ok(save(api, "q", "a"), 200)
    api.succeeded(api.send_file("anchor,positive\nq,b\n"))
    assert promoted(api, "---")["retracted_ids"] == [only_promoted]
    assert texts_of(api) == [("a", None), ("b", None)]


def test_a_corrected_review_respects_deletes_and_edits_and_hands_on_tags(api):
    promoted(api, "+++", texts="abcde")
    tagged, deleted, edited = api.pairs()
    gold = new_tag(api, "gold")
    tagged = ok(change(api, tagged, tag_ids=[gold, *tagged["tag_ids"]], metadata={"by": "ana"}))
    flagged = [*tagged["tag_ids"], new_tag(api, "audit:false_negative")]
    ok(change(api, tagged, tag_ids=flagged))
    ok(api.delete(pair_path(api, deleted)))
    ok(change(api, edited, positive="better"))
    promoted(api, "++++", texts="abcde")
    assert texts_of(api, event_id="e") == [("a", None), ("better", None), ("d", None)]
    assert promoted(api, "++..-", texts="abcde")["retracted_ids"][0] == tagged["id"]
    assert texts_of(api) == [("better", None), ("a", "e")]
    heir = api.pairs()[-1]
    assert (heir["tag_ids"], heir["metadata"]) == (tagged["tag_ids"], {"by": "ana"})


def test_a_deleted_events_promotion_still_supplies_its_pairs(api):
    job = api.succeeded(api.send_file("anchor,positive\nq,a\n"))
    promoted(api, "+")
    ok(api.delete(event_path(api)))
    assert take_back(api, job)["kept"] == 1
    promoted(api, "++")  # another event, under the same id
    assert len(promoted(api, "--")["retracted_ids"]) == 1
    assert texts_of(api) == [("a", None)]


def test_a_pairs_suppliers_are_listed_in_pages_and_dated(api, stack):
    job = import_pairs(api, "qxy")
    import_pairs(api, "qx", source="help")
    promoted(api, "+", texts="p")
    pair = ok(save(api, "q"))
    listed = api.everything(f"{pair_path(api, pair)}/suppliers", limit=3)
    assert [list(filter(None, supplier.values())) for supplier in listed] == [
        ["person"],
        ["source", "help"],
        ["import", job["id"]],
        ["promotion", "e"],
    ]
    q, x, y = (pair["id"] for pair in api.pairs())

    def oldest_first():
        with stack.db.read() as session:
            times = last_supplied(session, job["dataset_id"], [q, x, y])
        return sorted(times, key=times.get)

    assert oldest_first() == [y, x, q]
    import_pairs(api, "y")
    assert oldest_first() == [x, q, y]


def test_the_command_syncs_filters_and_takes_back(api, stack):
    def run(*arguments, **more):
        ran = stack.run(*arguments, "--json", api=api, **more)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    run("import", "-", "--source", "help", "--tag", "x", input="anchor,positive\na,p\n")
    job = import_pairs(api, "bc", tag="y")
    ok(save(api, "b", metadata={"lang": "en"}))
    assert len(run("pairs", "--tag", "x", "--tag", "y")) == 3
    assert [p["anchor"] for p in run("pairs", "--exclude-tag", "x", "--metadata", "lang=en")] == [
        "b"
    ]
    assert [(source["name"], source["count"]) for source in run("sources")] == [("help", 1)]
    trial = ("import", "-", "--source", "help", "--dry-run")
    shown = stack.run(*trial, api=api, input="anchor,positive\nz,p\n").stdout
    assert "1 removed" in shown and shown.splitlines()[-1].split()[1:] == ["a", "p"]
    assert run("take-back", job["id"])["counts"] == {"matched": 2, "deleted": 1, "kept": 1}
