from app.datasets.bulk import CHUNK_PAIRS
from tests.support.api import ok, refused
from tests.support.curating import change, import_pairs, lines, new_tag, new_tags, promoted, save


def send(api, action, **body):
    return api.post(f"{api.dataset}/examples/bulk", json={"action": action, **body})


def counts(api, action, **body):
    return api.succeeded(send(api, action, **body))["counts"]


def test_a_job_changes_every_match_across_chunks(api):
    size = CHUNK_PAIRS + 500
    import_pairs(api, [f"row {number}" for number in range(size)] + ["other"])
    x = new_tag(api, "x")
    ok(save(api, "row 0", tag_ids=[x]))
    job = api.succeeded(send(api, "add_tags", filter={"q": "ROW"}, tag_ids=[x]))
    assert job["counts"] == {"matched": size, "changed": size - 1, "rejected": 0}
    assert (job["progress"]["done"], job["progress"]["total"]) == (size, size)
    assert [pair["revision"] for pair in api.pairs(q="row 0") + api.pairs(q="other")] == [2, 1]
    assert counts(api, "remove_tags", filter={"q": "row 0"}, tag_ids=[x])["changed"] == 1
    assert counts(api, "delete", filter={"tag_id": x})["deleted"] == size - 1
    assert [(p["anchor"], p["revision"]) for p in api.pairs()] == [("row 0", 3), ("other", 1)]
    assert api.tags()["x"]["count"] == 0


def test_an_empty_filter_needs_all_and_a_dry_run_only_counts(api):
    pair, x = ok(save(api, "a")), new_tag(api, "x")
    for body in ({}, {"filter": {"q": ""}}, {"all": True, "tag_ids": [x]}):
        assert refused(send(api, "delete", **body)) == (400, "invalid_request")
    assert refused(send(api, "add_tags", all=True)) == (400, "invalid_request")
    assert refused(send(api, "add_tags", all=True, tag_ids=[10**15])) == (404, "not_found")
    assert counts(api, "delete", all=True, dry_run=True) == {"matched": 1, "deleted": 1, "kept": 0}
    assert counts(api, "add_tags", all=True, tag_ids=[x], dry_run=True)["changed"] == 1
    assert api.pairs() == [pair]


def test_taking_an_import_back_keeps_what_was_edited_promoted_or_saved(api):
    rows = [{"anchor": "q", "positive": text} for text in ("edit", "promote", "save", "tag", "x")]
    job = api.succeeded(api.send_file(lines(rows)))
    api.succeeded(api.send_file(lines(rows), tag="again"))
    pairs = api.pairs()
    ok(change(api, pairs[0], positive="edited"))
    promoted(api, "+", texts=["promote"])
    ok(save(api, "q", "save"), 200)
    ok(change(api, pairs[3], tag_ids=[]))
    expected = {"matched": 5, "deleted": 2, "kept": 3}
    for dry_run in (True, False):
        assert counts(api, "delete", filter={"import_id": job["id"]}, dry_run=dry_run) == expected
    assert [pair["positive"] for pair in api.pairs()] == ["edited", "promote", "save"]
    assert counts(api, "delete", filter={"origin": "import"})["deleted"] == 3


def test_a_pair_with_no_room_is_a_reject(api):
    *tags, last = new_tags(api, 33)
    full, other = ok(save(api, "a", tag_ids=tags)), ok(save(api, "b"))
    job = api.succeeded(send(api, "add_tags", all=True, tag_ids=[last]))
    assert job["counts"] == {"matched": 2, "changed": 1, "rejected": 1}
    assert [(r["line"], r["error"]) for r in api.rejects(job)] == [
        (full["id"], "tag_limit_reached")
    ]
    assert api.pairs() == [full, other | {"tag_ids": [last], "revision": 2}]
