from tests.support.api import ok, refused
from tests.support.curating import change, new_tag, new_tags, save


def replace(api, *changes):
    items = [
        {"example_id": pair["id"], "expected_revision": pair["revision"], "tag_ids": tags}
        for pair, tags in changes
    ]
    return api.post(f"{api.dataset}/examples/tags", json={"items": items})


def rename(api, tag_id, name):
    return api.put(f"{api.project}/tags/{tag_id}", json={"name": name})


def test_tags_belong_to_the_project_and_are_counted_by_dataset(api):
    tag = ok(api.post(f"{api.dataset}/tags", json={"name": "Ação"}), 201)
    other = api.new_dataset("other")
    assert ok(api.post(f"{other}/tags", json={"name": " AÇÃO"}), 200) == tag
    ok(save(api, "a", dataset=other, tag_ids=[tag["id"]]))
    assert (api.tags(), api.tags(other)) == ({"Ação": tag}, {"Ação": tag | {"count": 1}})


def test_a_tag_is_renamed_unless_the_name_is_taken_or_it_is_retrieval_feedback(api):
    x, feedback = new_tag(api, "x"), new_tag(api, "retrieval_feedback")
    assert ok(rename(api, x, "X")) == {"id": x, "name": "X"}
    assert refused(rename(api, x, "Retrieval_Feedback")) == (409, "tag_name_taken")
    assert refused(rename(api, feedback, "y")) == (409, "tag_protected")
    assert list(api.tags()) == ["X", "retrieval_feedback"]


def test_a_tag_is_deleted_only_once_no_dataset_has_it_on_a_pair(api):
    tag, other = new_tag(api, "x"), api.new_dataset("other")
    pair = ok(save(api, "a", dataset=other, tag_ids=[tag]))
    assert refused(api.delete(f"{api.project}/tags/{tag}")) == (409, "tag_in_use")
    ok(api.delete(f"{other}/examples/{pair['id']}"))
    ok(api.delete(f"{api.project}/tags/{tag}"), 204)
    assert new_tag(api, "x") > tag


def test_a_tag_of_another_project_is_not_found(stack, api):
    theirs, pair = new_tag(stack.client(), "x"), ok(save(api, "a"))
    answers = [
        save(api, "b", tag_ids=[theirs]),
        change(api, pair, tag_ids=[theirs]),
        replace(api, (pair, [theirs])),
        rename(api, theirs, "y"),
        api.delete(f"{api.project}/tags/{theirs}"),
    ]
    assert {refused(answer) for answer in answers} == {(404, "not_found")}


def test_a_batch_replaces_whole_lists_and_raises_only_changed_revisions(api):
    x, y = new_tag(api, "x"), new_tag(api, "y")
    a, b = ok(save(api, "a", tag_ids=[x])), ok(save(api, "b", tag_ids=[x, y]))
    answer = ok(replace(api, (b, [y, x]), (a, [y])))["data"]
    assert answer == [b, a | {"tag_ids": [y], "revision": 2}] == api.pairs()[::-1]
    assert [tag["count"] for tag in api.tags().values()] == [1, 2]


def test_one_bad_item_refuses_the_whole_batch(api):
    tags = new_tags(api, 33)
    a, b = ok(save(api, "a")), ok(save(api, "b"))
    for bad, refusal in [
        ((b | {"revision": 2}, []), (409, "embedding_example_revision_conflict")),
        ((b | {"id": 10**15}, []), (404, "not_found")),
        ((b, [10**15]), (404, "not_found")),
        ((b, tags), (409, "tag_limit_reached")),
        ((a, []), (400, "invalid_request")),
    ]:
        assert refused(replace(api, (a, tags[:1]), bad)) == refusal
    too_many = [(a | {"id": number}, []) for number in range(1, 102)]
    assert refused(replace(api, *too_many)) == refused(replace(api)) == (400, "invalid_request")
    assert api.pairs() == [a, b]
