from urllib.parse import quote

from tests.support.api import ok, refused
from tests.support.curating import (
    event_path,
    item,
    lines,
    promote,
    promoted,
    record,
    review,
    search,
)


def states(api, **filters):
    events = api.everything(f"{api.dataset}/retrieval-events", **filters)
    return [(event["event_id"], event["state"], event["review_revision"]) for event in events]


def test_recording_and_reviewing_create_and_tag_nothing(api):
    sent = search(texts=[" as sent\r\n"]) | {"model": "m", "trace_id": "t", "span_id": "s"}
    sent["metadata"] = sent["results"][0]["metadata"] = {"n": None, "big": 10**30, "nul": "\0"}
    event = ok(record(api, sent), 201)
    assert event == event | sent | {"state": "unreviewed", "review": None, "review_revision": 0}
    assert event["created_at"].endswith("Z")
    assert ok(api.get(event_path(api))) == event
    ok(review(api, "+"))
    assert (api.pairs(), api.tags()) == ([], {})


def test_the_same_event_again_is_harmless_and_another_under_its_id_conflicts(api):
    first = ok(record(api, search() | {"metadata": {"a": 1, "b": 2}}), 201)
    reordered = search() | {"metadata": {"b": 2, "a": 1}, "model": None}
    reordered["results"].reverse()
    assert ok(record(api, reordered), 200) == first
    assert refused(record(api, search(texts="ab"))) == (409, "event_conflict")
    ok(api.post(f"{api.new_dataset('other')}/retrieval-events", json=search(texts="ab")), 201)


def test_a_bad_event_is_refused(api):
    one = {"rank": 1, "text": "a"}
    for bad in [
        search(texts="a" * 101),
        search() | {"results": [one, one]},
        search() | {"results": [one | {"rank": 0}]},
        search() | {"extra": 1},
        *(search(event_id) for event_id in ("", "x" * 257, "a\0", "/a", "a/review", "..")),
    ]:
        assert refused(record(api, bad)) == (400, "invalid_request")
    assert refused(record(api, search(query=" "))) == (400, "empty_text")
    assert refused(record(api, search(texts=["a\0"]))) == (400, "invalid_text")
    assert states(api) == []


def test_any_id_that_is_taken_can_be_addressed(api):
    for event_id in ("2027/01//a b", "é?#%2F", "review", "a/promote/b"):
        ok(record(api, search(event_id)))
        ok(review(api, "+", quote(event_id)))
        ok(promote(api, quote(event_id)), 200)
        assert ok(api.get(event_path(api, quote(event_id))))["state"] == "promoted"


def test_many_events_are_recorded_as_a_job(api):
    events = [search("a"), search("a"), search("a", "z"), {"event_id": "b"}, search("c")]
    job = api.succeeded(api.post(f"{api.dataset}/retrieval-events", content=lines(events)))
    assert job["counts"] == {"rows": 5, "created": 2, "duplicates": 1, "rejected": 2}
    rejects = [(reject["line"], reject["error"]) for reject in api.rejects(job)]
    assert rejects == [(3, "event_conflict"), (4, "invalid_request")]
    assert api.succeeded(record(api, {"items": [search("c")]}))["counts"]["duplicates"] == 1
    assert states(api) == [("a", "unreviewed", 0), ("c", "unreviewed", 0)]


def test_only_a_review_that_differs_raises_the_revision(api):
    ok(record(api, search()))
    first = ok(review(api, "+-", missing_positives=["m"], expected_revision=0))
    assert first["review_revision"] == 1
    same = {"judgments": first["review"]["judgments"][::-1], "missing_positives": [" m", "m"]}
    assert ok(api.put(f"{event_path(api)}/review", json=same)) == first
    assert refused(review(api, "-+", expected_revision=0)) == (409, "review_revision_conflict")
    assert refused(review(api, "...+")) == (400, "invalid_request")
    assert refused(review(api, "+", missing_positives=[" "])) == (400, "empty_text")
    assert ok(review(api, "-+", expected_revision=1))["review_revision"] == 2


def test_an_event_is_promoted_only_while_its_current_review_is(api):
    ok(record(api, search("new")))
    promoted(api, "+", "done")
    promoted(api, "+", "corrected")
    ok(review(api, "-+", "corrected"))
    assert states(api, state="unreviewed") == [("new", "unreviewed", 0)]
    assert states(api, state="promoted") == [("done", "promoted", 1)]
    assert states(api, state="reviewed") == [("corrected", "reviewed", 2)]


def test_deleting_an_event_leaves_its_pairs_and_frees_its_id(api):
    promoted(api, "+")
    [pair] = api.pairs()
    ok(api.delete(event_path(api)), 204)
    answers = api.get(event_path(api)), api.delete(event_path(api)), review(api, "+"), promote(api)
    assert {refused(answer) for answer in answers} == {(404, "not_found")}
    result = promoted(api, "+", texts="z")
    assert (result["replayed"], result["retracted_ids"]) == (False, [])
    assert api.pairs()[0] == pair


def test_a_feedback_key_records_searches_and_learns_nothing_of_reviews(stack, api):
    sender = stack.client(api.owner, "feedback")
    sender.dataset = api.dataset
    ok(record(sender, search()), 201)
    ok(review(api, "+", missing_positives=["private"]))
    assert ok(record(sender, search()), 200)["review"] is None
    batch = sender.post(f"{api.dataset}/promotions", json={"items": [item("e", "+")]})
    answers = sender.get(event_path(api)), review(sender, "-"), promote(sender), batch
    assert {refused(answer) for answer in answers} == {(403, "forbidden")}


def test_an_archived_dataset_takes_no_event_review_or_promotion(api):
    promoted(api, "+")
    ok(api.post(f"{api.dataset}/archive"))
    answers = [
        record(api, search("new")),
        record(api, {"items": [search("new")]}),
        review(api, "-"),
        promote(api),
        api.post(f"{api.dataset}/promotions", json={"items": [{"event_id": "e"}]}),
        api.delete(event_path(api)),
    ]
    assert {refused(answer) for answer in answers} == {(409, "dataset_archived")}
    assert states(api) == [("e", "promoted", 1)]


def test_a_review_says_its_reviewer(stack, api):
    ana, lead = stack.client(api.owner, "review", "ana"), stack.client(api.owner, "write", "lead")
    event_id = ok(record(api, search()))["event_id"]
    path = f"{api.dataset}/retrieval-events/{event_id}"
    judged = {"judgments": [{"rank": 1, "relevant": True}]}
    saved = ok(ana.put(f"{path}/review", json=judged))["review"]
    assert saved["reviewer"] == "ana"
    assert ok(lead.put(f"{path}/review", json=saved))["review_revision"] == 1
    as_another = ana.put(f"{path}/review", json={"judgments": [], "identity_id": "bo"})
    assert refused(as_another) == refused(ana.post(f"{path}/promote")) == (403, "forbidden")

    carried = {"event_id": event_id, "review": {"judgments": [], "missing_positives": ["p"]}}
    carried["review"]["expected_revision"] = 1
    lead.succeeded(lead.post(f"{api.dataset}/promotions", json={"items": [carried]}))
    assert ok(api.get(path))["review"]["reviewer"] == "lead"
    assert ok(api.put(f"{path}/review", json=judged))["review"]["reviewer"] is None
