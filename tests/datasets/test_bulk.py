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
    job = api.succeeded(api.send_file(lines(rows), tag="first"))
    pairs = api.pairs()
    ok(change(api, pairs[0], positive="edited"))
    promoted(api, "+", texts=["promote"])
    ok(save(api, "q", "save"), 200)
    ok(change(api, pairs[3], tag_ids=[], metadata={"read": True}))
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


def test_another_number_of_matches_than_expected_changes_nothing(api):
    import_pairs(api, "abc")
    answer = send(api, "delete", all=True, expected_count=2)
    assert (refused(answer), answer.json()["details"]) == ((409, "count_changed"), [{"count": 3}])
    assert refused(send(api, "delete", filter={"q": "z"}, expected_count=1))[0] == 409
    assert counts(api, "delete", all=True, expected_count=3)["deleted"] == 3


def test_pairs_that_arrive_while_a_counted_delete_is_queued_stop_it(new_stack):
    stack = new_stack()
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api, other = stack.client(), stack.client()
    ok(save(api, "seen"))
    counted = ok(send(api, "delete", all=True, expected_count=1), 202)
    ok(save(api, "unseen"))
    first, second = ok(save(other, "a")), ok(save(other, "b"))
    ids = [first["id"], second["id"]]
    seen = {"filter": {"ids": ids}, "expected_revisions": dict.fromkeys(ids, 1)}
    chosen = ok(send(other, "delete", **seen), 202)
    ok(change(other, second, positive="edited"))

    stack.start("worker", "--queue", "bulk")
    assert api.ended(counted)["error"]["error"] == "count_changed"
    assert other.ended(chosen)["error"]["error"] == "embedding_example_revision_conflict"
    assert len(api.pairs()) == len(other.pairs()) == 2


def test_chosen_pairs_are_deleted_all_or_none(api):
    import_pairs(api, "abcd")
    *chosen, spared = api.pairs()
    edited = ok(change(api, chosen[1], positive="edited"))
    seen = {pair["id"]: pair["revision"] for pair in chosen}
    body = {"filter": {"ids": list(seen)}, "expected_count": 3}
    stale = send(api, "delete", **body, expected_revisions=seen)
    assert refused(stale) == (409, "embedding_example_revision_conflict")
    assert refused(send(api, "delete", filter={"ids": []}, all=True)) == (400, "invalid_request")
    assert len(api.pairs()) == 4
    seen[edited["id"]] = edited["revision"]
    assert counts(api, "delete", **body, expected_revisions=seen)["deleted"] == 3
    assert api.pairs() == [spared]
