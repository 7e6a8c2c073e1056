from tests.support.api import ok, refused
from tests.support.curating import (
    ASYNC,
    change,
    event_path,
    new_tag,
    new_tags,
    pair_path,
    promote,
    promoted,
    record,
    review,
    save,
    search,
    texts_of,
)


def test_each_positive_gives_a_pair_with_the_best_ranked_irrelevant_result(api):
    ok(record(api, search(texts="abcde")))
    ok(review(api, ".+--+", missing_positives=["m"]))
    job = ok(promote(api, headers={}), 200)
    assert texts_of(api) == [("b", "c"), ("e", "c"), ("m", "c")]
    pairs, tag = api.pairs(), api.tags()["retrieval_feedback"]
    ids = [pair["id"] for pair in pairs]
    assert job["result"] == {"example_ids": ids, "retracted_ids": [], "replayed": False}
    expected = {"anchor": "q", "origin": "search_feedback", "revision": 1, "tag_ids": [tag["id"]]}
    assert all(pair == pair | expected for pair in pairs)


def test_an_unjudged_empty_or_also_relevant_passage_is_never_the_negative(api):
    assert len(promoted(api, "+.--+", texts=["a", "b", " a", "", "a "])["example_ids"]) == 1
    assert texts_of(api) == [("a", None)]


def test_a_promotion_needs_something_to_add_or_retract(api):
    ok(record(api, search()))
    assert refused(promote(api)) == (409, "review_required")
    ok(review(api, "--"))
    assert refused(promote(api)) == (409, "review_required")
    assert api.tags() == {}


def test_a_reused_pair_keeps_its_origin_and_tags_and_gains_one_revision(api):
    pair = ok(save(api, "q", "a", tag_ids=[new_tag(api, "x")]))
    for event_id in "ef":
        assert promoted(api, "+", event_id)["example_ids"] == [pair["id"]]
    both = [tag["id"] for tag in api.tags().values()]
    assert api.pairs() == [pair | {"revision": 2, "tag_ids": both}]
    assert promoted(api, "-+")["retracted_ids"] == []


def test_a_repeat_gives_the_first_result_and_puts_nothing_back(api):
    first = promoted(api, "++")
    untagged, deleted = api.pairs()
    untagged = ok(change(api, untagged, tag_ids=[]))
    ok(api.delete(pair_path(api, deleted)))
    ok(api.delete(f"{api.project}/tags/{deleted['tag_ids'][0]}"))
    assert promoted(api, "++") == first | {"replayed": True}
    assert (api.pairs(), api.tags()) == ([untagged], {})


def test_a_corrected_review_retracts_all_but_edited_pairs(api):
    retagged, edited, right = promoted(api, "+++")["example_ids"]
    ok(change(api, {"id": retagged, "revision": 1}, tag_ids=[new_tag(api, "x")]))
    ok(change(api, {"id": edited, "revision": 1}, positive="better"))
    corrected = promoted(api, "..+")
    assert corrected == {"example_ids": [right], "retracted_ids": [retagged], "replayed": False}
    assert (texts_of(api, event_id="e"), api.tags()["x"]["count"]) == ([("c", None)], 0)
    assert promoted(api, "---")["retracted_ids"] == [right]
    assert texts_of(api) == [("better", None)]


def test_a_pair_stays_until_the_last_event_that_gives_it_is_corrected(api):
    [shared] = promoted(api, "+", "first")["example_ids"]
    promoted(api, "+", "second")
    assert promoted(api, "-", "first")["retracted_ids"] == []
    assert texts_of(api) == [("a", None)]
    assert promoted(api, "-", "second")["retracted_ids"] == [shared]


def test_no_room_on_one_pair_leaves_everything_as_it_was(api):
    full = ok(save(api, "q", "b", tag_ids=new_tags(api, 32)))
    ok(record(api, search()))
    event, tags = ok(review(api, "++")), api.tags()
    assert refused(promote(api)) == (409, "tag_limit_reached")
    assert (ok(api.get(event_path(api))), api.pairs(), api.tags()) == (event, [full], tags)
    ok(change(api, full, tag_ids=[]))
    assert len(ok(promote(api))["result"]["example_ids"]) == 2


def test_no_room_in_the_project_leaves_everything_as_it_was(api):
    tags = new_tags(api, 256)
    ok(record(api, search()))
    event = ok(review(api, "+"))
    answers = promote(api), save(api, "a", origin="playground")
    assert {refused(answer) for answer in answers} == {(409, "tag_limit_reached")}
    assert (ok(api.get(event_path(api))), api.pairs()) == (event, [])
    ok(api.delete(f"{api.project}/tags/{tags[0]}"))
    assert ok(promote(api))["result"]["replayed"] is False


def test_a_queued_promotion_meets_what_happened_since_it_was_accepted(new_stack):
    stack = new_stack(feedback_slots=1)  # or two slots could share the jobs out
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api, archived = stack.client(), stack.client()

    def queue(client, event_id):
        ok(record(client, search(event_id, query=event_id)))
        ok(review(client, "+", event_id))
        return ok(promote(client, event_id, ASYNC), 202)

    pinned, older, deleted = (queue(api, name) for name in ("pinned", "older", "deleted"))
    ok(review(api, ".+", "pinned"))
    ok(api.post(f"/api/v1/jobs/{older['id']}/cancel"))
    ok(review(api, "..+", "older"))
    newer = ok(promote(api, "older", ASYNC), 202)
    ok(api.delete(event_path(api, "deleted")))
    ok(record(api, search("deleted", "z")))
    too_late = queue(archived, "e")
    ok(archived.post(f"{archived.dataset}/archive"))

    stack.start("worker", "--queue", "feedback")
    # All four run in one transaction, where one dataset's refusal must undo nothing of another's.
    assert all(api.succeeded(job)["result"]["example_ids"] for job in (pinned, newer))
    assert api.ended(deleted)["attempts"] == 1
    retried = api.post(f"/api/v1/jobs/{older['id']}/retry")
    assert api.ended(retried)["error"]["error"] == "review_superseded"
    assert api.ended(deleted)["error"]["error"] == "not_found"
    assert archived.ended(too_late)["error"]["error"] == "dataset_archived"
    assert [(p["anchor"], p["positive"]) for p in api.pairs()] == [("pinned", "a"), ("older", "c")]
    assert ok(api.get(event_path(api, "pinned")))["state"] == "reviewed"
    assert (archived.pairs(), archived.tags()) == ([], {})
