from tests.support.api import ok, refused
from tests.support.curating import change, new_tag, new_tags, pair_path, save

STALE = 409, "embedding_example_revision_conflict"


def test_a_saved_pair_is_normalised_and_stored_once(api):
    pair = ok(save(api, " ac\u0327a\u0303o\r\nb ", "p", negative=" "), 201)
    assert pair == {
        "id": pair["id"],
        "anchor": "ação\nb",
        "positive": "p",
        "negative": None,
        "revision": 1,
        "origin": "manual",
        "origin_label": "Manual",
        "tag_ids": [],
        "metadata": {},
        "import_id": None,
    }
    assert ok(save(api, "ação\nb"), 200) == pair == ok(api.get(pair_path(api, pair)))
    ok(save(api, "Ação\nb"), 201)


def test_a_pair_saved_again_keeps_its_origin_and_gains_tags(api):
    x, y = new_tag(api, "x"), new_tag(api, "y")
    ok(save(api, "a", tag_ids=[y, y]), 201)
    again = ok(save(api, "a", tag_ids=[x], origin="playground"), 200)
    feedback = api.tags()["retrieval_feedback"]["id"]
    assert (again["origin"], again["revision"], again["tag_ids"]) == ("manual", 2, [x, y, feedback])
    assert ok(save(api, "a", origin="playground"), 200) == again
    new = ok(save(api, "b", origin="playground"), 201)
    assert (new["origin_label"], new["revision"], new["tag_ids"]) == ("Playground", 1, [feedback])


def test_a_playground_save_with_no_room_for_its_tag_changes_nothing(api):
    full = ok(save(api, "a", tag_ids=new_tags(api, 32)))
    assert refused(save(api, "a", origin="playground")) == (409, "tag_limit_reached")
    assert api.pairs() == [full]
    assert "retrieval_feedback" not in api.tags()


def test_bad_texts_and_origins_are_refused(api):
    assert refused(save(api, " ")) == (400, "empty_text")
    assert refused(save(api, "a\0")) == (400, "invalid_text")
    assert refused(save(api, "a" * 262_145)) == (400, "text_too_long")
    assert refused(save(api, "a", negative=" p")) == (400, "negative_equals_positive")
    for origin in ("import", "search_feedback"):
        assert refused(save(api, "a", origin=origin)) == (400, "invalid_request")
    assert api.pairs() == []


def test_an_edit_changes_what_is_given_and_raises_the_revision_once(api):
    pair, tag = ok(save(api, "a", negative="n")), new_tag(api, "x")
    assert ok(change(api, pair, anchor=" a ")) == pair
    edited = ok(change(api, pair, anchor="b", tag_ids=[tag]))
    assert edited == pair | {"anchor": "b", "tag_ids": [tag], "revision": 2}
    assert ok(change(api, edited, negative=None)) == edited | {"negative": None, "revision": 3}
    assert ok(save(api, "b"), 200)["id"] == pair["id"]
    ok(save(api, "a", negative="n"), 201)


def test_a_stale_or_missing_revision_is_refused(api):
    pair = ok(save(api, "a"))
    edited = ok(change(api, pair, anchor="b"))
    stale = change(api, pair, anchor="c")
    assert refused(stale) == STALE
    assert stale.json()["details"] == [{"example_id": pair["id"], "revision": 2}]
    assert refused(api.delete(pair_path(api, pair), params={"expected_revision": 1})) == STALE
    assert refused(api.put(pair_path(api, pair), json={"anchor": "c"})) == (400, "invalid_request")
    assert api.pairs() == [edited]


def test_an_edit_into_another_pair_is_refused(api):
    pairs = [ok(save(api, anchor)) for anchor in "ab"]
    assert refused(change(api, pairs[1], anchor="a")) == (409, "embedding_example_duplicate")
    assert api.pairs() == pairs


def test_a_deleted_pair_and_one_of_another_dataset_are_not_found(api):
    gone, elsewhere = ok(save(api, "a")), ok(save(api, "a", dataset=api.new_dataset("other")))
    ok(api.delete(pair_path(api, gone)), 204)
    for pair in (gone, elsewhere):
        path = pair_path(api, pair)
        answers = api.get(path), api.delete(path), change(api, pair, anchor="b")
        assert {refused(answer) for answer in answers} == {(404, "not_found")}
    assert ok(api.get(api.dataset))["ready_count"] == 0


def test_an_archived_dataset_refuses_every_change_to_its_pairs(api):
    pair = ok(save(api, "a"))
    ok(api.post(f"{api.dataset}/archive"))
    items = [{"example_id": pair["id"], "expected_revision": 1, "tag_ids": []}]
    answers = [
        save(api, "b", origin="playground"),
        change(api, pair, anchor="b"),
        api.delete(pair_path(api, pair)),
        api.post(f"{api.dataset}/examples/tags", json={"items": items}),
        api.post(f"{api.dataset}/examples/bulk", json={"action": "delete", "all": True}),
        api.post(f"{api.dataset}/tags", json={"name": "x"}),
    ]
    assert {refused(answer) for answer in answers} == {(409, "dataset_archived")}
    assert (api.pairs(), api.tags()) == ([pair], {})


def test_a_repeated_filter_is_refused_as_repeated(api):
    for name in ("q", "limit", "metadata.lang"):
        answer = ok(api.get(f"{api.dataset}/examples?{name}=1&{name}=2"), 400)
        assert answer["message"] == f"{name}: Give this option only once."
