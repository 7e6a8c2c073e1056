import json

from tasks.promotions import CHUNK_ROWS
from tests.support.api import ok, refused
from tests.support.curating import (
    change,
    event_path,
    item,
    lines,
    new_tags,
    pair_path,
    promote_all,
    promoted,
    record,
    review,
    review_of,
    save,
    search,
    texts_of,
)


def test_an_item_names_an_event_or_carries_it_or_its_review(api):
    for event_id in "ab":
        ok(record(api, search(event_id)))
    ok(review(api, "+", "a"))
    items = [{"event_id": "a"}, {"event_id": "b", "review": review_of(".+")}, item("c", "-.+")]
    job = promote_all(api, items + items)
    assert job["counts"] == {"rows": 6, "applied": 3, "replayed": 3, "rejected": 0}
    assert texts_of(api) == [("a", None), ("b", None), ("c", "a")]
    assert len(api.everything(f"{api.dataset}/retrieval-events", state="promoted")) == 3
    assert promoted(api, "-.+", "c")["replayed"] is True


def test_a_bad_item_is_a_reject_and_leaves_nothing_behind(api):
    ok(save(api, "q", "full", tag_ids=new_tags(api, 32)))
    ok(record(api, search("stored")))
    stored = ok(review(api, "+", "stored"))
    bad = [
        ({"event_id": "new"}, "not_found"),
        (search("new"), "review_required"),
        (item("new", "-"), "review_required"),
        (item("new", "...+"), "invalid_request"),
        ({"event_id": "new", "query": "q"}, "invalid_request"),
        (item("new", "++", ["x", "full"]), "tag_limit_reached"),
        (item("stored", "+", "z"), "event_conflict"),
        (item("stored", ".+"), "review_revision_conflict"),
        (item("stored", ".+", expected_revision=2), "review_revision_conflict"),
    ]
    job = promote_all(api, [*(one for one, _ in bad), item("good", "+", "g")])
    assert job["counts"] == {"rows": 10, "applied": 1, "replayed": 0, "rejected": 9}
    rejects = [(reject["line"], reject["error"]) for reject in api.rejects(job)]
    assert rejects == [(line, code) for line, (_, code) in enumerate(bad, 1)]
    assert texts_of(api) == [("full", None), ("g", None)]
    assert ok(api.get(event_path(api, "stored"))) == stored
    assert refused(api.get(event_path(api, "new"))) == (404, "not_found")


def test_a_correction_in_the_same_batch_takes_the_wrong_pair_out(api):
    job = promote_all(api, [item("e", "+-"), item("e", "-+", expected_revision=1), item("e", "+-")])
    assert (job["counts"]["applied"], job["counts"]["replayed"]) == (2, 1)
    assert texts_of(api) == [("b", "a")]


def test_sending_a_file_again_undoes_nothing_that_was_changed_since(api):
    items = [
        item(name, "+", [name, "right"]) for name in ("untag", "edit", "drop", "fix", "forget")
    ]
    promote_all(api, items)
    untag, edit, drop, _, forget = api.pairs()
    ok(change(api, untag, tag_ids=[]))
    ok(change(api, edit, positive="edited"))
    ok(api.delete(pair_path(api, drop)))
    promoted(api, "-+", "fix", ["fix", "right"])
    ok(api.delete(event_path(api, "forget")))
    ok(api.delete(pair_path(api, forget)))

    def everything():
        return api.pairs(), api.everything(f"{api.dataset}/retrieval-events")

    before = everything()
    assert promote_all(api, items)["counts"]["replayed"] == 5
    assert everything() == before


def test_the_command_sends_a_file_or_follows_a_pipe(stack, api, tmp_path):
    size = CHUNK_ROWS + 100
    items = [item(f"e{number}", "+-", ["a" * 1000, "b"], f"q{number}") for number in range(size)]
    file = tmp_path / "promotions.jsonl"
    file.write_text(lines(items) + "broken\n")
    sent = stack.run("promote", file, "--json", api=api)
    assert sent.returncode == 3, sent.stderr
    counts = json.loads(sent.stdout)["counts"]
    assert counts == {"rows": size + 1, "applied": size, "replayed": 0, "rejected": 1}
    piped = stack.run("promote", "-", api=api, input=lines([items[0], item("new", "+")]))
    assert piped.returncode == 0, piped.stderr
    assert "1 applied, 1 replayed" in piped.stdout
    assert ok(api.get(api.dataset))["ready_count"] == size + 1
