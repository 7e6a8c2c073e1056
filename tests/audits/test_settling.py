"""Which twin an audit keeps, and each way to settle a finding, through to the export."""

import json

import pytest

from tests.audits.findings import ECHO, FALSE, NEAR, REFUND, RESET, audit, findings, tagged
from tests.support.api import ok, refused
from tests.versions.frozen import add, freeze, rows_of

ASK, REVISED = "How do I reset my password?", RESET.replace("choose", "pick")


@pytest.fixture
def twins(api):
    """The flagged pair, and the one that it was compared with."""
    add(api, [(ASK, RESET), (ASK, REVISED)])
    audit(api)
    assert clean_export(api) == [REVISED]
    return api.pairs()


def clean_export(api):
    version = freeze(api, exclude_tag_ids=[api.tags()[name]["id"] for name in (NEAR, FALSE, ECHO)])
    return [row["positive"] for row in rows_of(api, version, "pairs")]


def path(api, pair):
    return f"{api.dataset}/examples/{pair['id']}"


def change(api, pair, **fields):
    revision = ok(api.get(path(api, pair)))["revision"]
    return ok(api.put(path(api, pair), json={"expected_revision": revision, **fields}))


def by_editing_tags(api, pair):
    change(api, pair, tag_ids=[])


def by_tag_batch(api, pair):
    item = {"example_id": pair["id"], "expected_revision": pair["revision"], "tag_ids": []}
    ok(api.post(f"{api.dataset}/examples/tags", json={"items": [item]}))


def by_bulk_change(api, pair):
    [tag_id] = pair["tag_ids"]
    body = {"filter": {"tag_id": tag_id}, "action": "remove_tags", "tag_ids": [tag_id]}
    api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=body))


def by_keep_route(api, pair):
    ok(api.post(f"{api.dataset}/findings/{pair['id']}/keep"), 204)


@pytest.mark.parametrize("keep", [by_editing_tags, by_tag_batch, by_bulk_change, by_keep_route])
def test_a_pair_that_a_person_kept_is_not_flagged_again(api, twins, keep):
    keep(api, twins[0])
    assert (findings(api), clean_export(api)) == ([], [RESET, REVISED])
    result = audit(api)["result"]
    assert (result["flagged"], result["kept"], clean_export(api)) == (0, 1, [RESET, REVISED])


def test_it_stays_kept_whatever_its_twins_do_until_its_own_texts_change(api, twins):
    by_keep_route(api, twins[0])
    ok(api.delete(path(api, twins[1])))
    add(api, [(ASK.lower(), RESET)])
    audit(api)
    assert findings(api) == []
    change(api, twins[0], anchor=RESET)
    audit(api)
    assert tagged(api, ECHO) == [0]


def test_both_stay_kept_when_the_flagged_one_is_supplied_again(api, twins):
    by_keep_route(api, twins[0])
    add(api, [(ASK, RESET)])
    audit(api)
    assert (findings(api), clean_export(api)) == ([], [RESET, REVISED])


def test_putting_the_tag_back_opens_the_finding_again(api, twins):
    before = findings(api)
    by_editing_tags(api, twins[0])
    change(api, twins[0], tag_ids=twins[0]["tag_ids"])
    assert findings(api) == before
    assert audit(api)["counts"]["cleared"] == 0


def test_deleting_the_twin_clears_the_finding_at_once(api, twins):
    ok(api.delete(path(api, twins[1])))
    assert (findings(api), clean_export(api)) == ([], [RESET])
    assert api.tags()[NEAR]["count"] == 0


def test_taking_back_the_twins_import_clears_the_finding_at_once(api):
    add(api, [(ASK, RESET)])
    job = api.succeeded(api.send_file(json.dumps({"anchor": ASK, "positive": REVISED})))
    assert audit(api)["result"]["flagged"] == 1
    back = {"filter": {"import_id": job["id"]}, "action": "delete"}
    api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=back))
    assert (findings(api), clean_export(api)) == ([], [RESET])


@pytest.mark.parametrize("edited", [0, 1])
def test_editing_either_pair_clears_the_finding_at_once(api, twins, edited):
    pair = twins[edited]
    saved = change(api, pair, anchor="Where is the link?", tag_ids=pair["tag_ids"])
    assert (saved["tag_ids"], saved["revision"]) == ([], pair["revision"] + 1)
    assert (findings(api), clean_export(api)) == ([], [RESET, REVISED])


def test_a_change_that_leaves_the_texts_alone_settles_nothing(api, twins):
    change(api, twins[0], metadata={"seen": True})
    assert (len(findings(api)), clean_export(api)) == (1, [REVISED])


def test_keeping_settles_only_the_finding_that_is_named_and_only_what_was_seen(api):
    add(api, [(RESET, RESET, RESET + "!")])
    audit(api)
    [pair] = api.pairs()
    keep = f"{api.dataset}/findings/{pair['id']}/keep"
    assert refused(api.post(keep, json={"expected_revision": 1}))[0] == 409
    ok(api.post(keep, json={"tag": ECHO, "expected_revision": 2}))
    audit(api)
    assert [one["tag"] for one in findings(api)] == [FALSE]


def test_a_pair_with_no_room_for_its_tag_is_listed_and_can_be_kept(api):
    add(api, [("same", "same", None, *map(str, range(32)))])
    audit(api)
    assert len(findings(api)) == 1
    by_keep_route(api, api.pairs()[0])
    assert audit(api)["result"]["no_room"]["count"] == 0


def test_the_text_that_a_person_edited_is_kept(api):
    add(api, [(ASK, "A draft"), (ASK, RESET)])
    change(api, api.pairs()[0], positive=REVISED)
    add(api, [(ASK, RESET)])
    audit(api)
    assert clean_export(api) == [REVISED]


def test_after_a_revert_the_text_that_was_supplied_last_is_kept(api, twins):
    add(api, [(ASK, RESET)])
    audit(api)
    assert clean_export(api) == [RESET]


def test_a_twin_with_a_fault_of_its_own_is_not_the_one_kept(api):
    wrong = REFUND.replace("ten", "five")
    add(api, [(ASK, RESET, REFUND), (ASK, RESET, wrong), (ASK, wrong)])
    audit(api)
    assert clean_export(api) == [RESET, wrong]


def test_final_punctuation_hides_no_false_negative(api):
    add(api, [("When?", "At nine."), ("when", "Early", "At nine"), ("何时", "九点。", "九点！")])
    add(api, [("Which language?", "C#", "C")])
    audit(api)
    ids = [pair["id"] for pair in api.pairs()]
    found = [(one["example_id"], one["tag"], one["related_id"]) for one in findings(api)]
    assert found == [(ids[1], FALSE, ids[0]), (ids[2], FALSE, ids[2])]


def test_every_finding_is_listed_with_its_reason(api):
    add(api, [(f"echo {n}", f"Echo {n}", f"Echo {n}!") for n in range(51)] + [(ASK, RESET)])
    add(api, [(ASK, REVISED)])
    audit(api)
    assert [one["tag"] for one in findings(api, limit=7)] == [ECHO, FALSE] * 51 + [NEAR]
    flagged, twin = api.pairs()[-2:]
    page = ok(api.get(f"{api.dataset}/findings", params={"tag": NEAR}))
    [near] = page["data"]
    assert (near["example_id"], near["related_id"]) == (flagged["id"], twin["id"])
    assert (near["reason"].startswith(f"Pair {twin['id']} asks"), page["total_count"]) == (True, 1)


def test_a_version_counts_the_pairs_that_no_audit_has_seen(api):
    def unaudited(**asked):
        return ok(api.get(freeze(api, **asked)))["unaudited"]

    add(api, [("a", "p"), ("b", "p"), ("c", "p")])
    first, second, _ = api.pairs()
    change(api, first, positive="edited before")
    assert unaudited() == 3
    audit(api)
    assert unaudited() == 0
    change(api, second, positive="edited since")
    add(api, [("d", "p", None, "new")])
    assert (unaudited(), unaudited(exclude_tag_ids=[api.tags()["new"]["id"]])) == (2, 1)


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_command_lists_and_keeps(stack, api, twins):
    listed = stack.run("findings", api=api).stdout.splitlines()
    assert listed[1].startswith(f"{twins[0]['id']} ") and f"Pair {twins[1]['id']} asks" in listed[1]
    assert stack.run("findings", "--keep", twins[0]["id"], api=api).returncode == 0
    assert clean_export(api) == [RESET, REVISED]
