"""Erasing a person: nothing of theirs is left anywhere, and all of everyone else's is."""

import gzip
import subprocess

import pytest

from app.deletion.scope import fields_of
from tests.support.api import ok, refused
from tests.support.feedback import BATCHES, QUEUES, WAIT, Span, as_lines, define, item, listed
from tests.support.searching import found
from tests.support.servers import program

ERASURES = "/api/v1/erasures"
ANA, HER_WORDS = "ana-7f3@example.org", "zygomorphic"
NO_WAIT = {"Prefer": "respond-async"}
RELEVANT = {"judgments": [{"rank": 1, "relevant": True}]}


def erase(api, identity_id=ANA, **options):
    return api.succeeded(api.post(ERASURES, json={"identity_id": identity_id, **options}))


def search(event_id, query, **fields):
    results = [{"rank": 1, "text": f"about {query}"}]
    return {"event_id": event_id, "query": query, "results": results, **fields}


def promote(api, *events, dataset=None):
    items = [event | {"review": RELEVANT} for event in events]
    job = api.succeeded(api.post(f"{dataset or api.dataset}/promotions", json={"items": items}))
    assert job["counts"]["applied"] == len(items)


def anchors(api, dataset=None):
    return sorted(pair["anchor"] for pair in api.pairs(dataset))


def span_ids(api):
    return sorted(span["span_id"] for span in api.everything("/api/v1/spans"))


def all_that_is_stored(stack):
    files = {
        path: path.read_bytes() for path in stack.settings["home"].rglob("*") if path.is_file()
    }
    files = {k: gzip.decompress(v) if v[:2] == b"\x1f\x8b" else v for k, v in files.items()}
    if url := stack.settings.get("database_url"):
        files["dump"] = subprocess.check_output([program("pg_dump"), url])
    return files


def places_of_hers(stack):
    words = ANA.encode(), HER_WORDS.encode()
    return [
        name for name, held in all_that_is_stored(stack).items() if any(w in held for w in words)
    ]


def test_with_work_still_queued_nothing_of_hers_is_left_and_all_of_his_is(new_stack):
    stack = new_stack(api_processes=1)
    stack.run("migrate")
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    _, feedback = (stack.start("worker", "--queue", queue) for queue in ("bulk", "feedback"))
    app = stack.client(api.owner, "feedback")
    define(api, "rating", "note")
    hers = Span(api, "t-her", "asks").send(user_id=ANA, input=HER_WORDS * 2000)
    Span(api, "t-her", "retrieves").send(input=HER_WORDS)
    his = Span(api, "t-his", "his").send(user_id="bo", input="his question")
    ok(hers.evaluate(explanation=HER_WORDS))
    api.succeeded(hers.annotate(by="judge", note=f"she said {HER_WORDS}"))
    keyed = WAIT | {"Idempotency-Key": f"note:{ANA}:1"}
    api.succeeded(his.annotate(by=ANA, note=HER_WORDS, rating=1, headers=keyed))
    api.succeeded(his.remove(by=ANA, keys=["note"]))
    api.succeeded(Span(app, "t-his", "his").annotate(by=ANA, rating=2))  # a hidden row
    api.succeeded(his.annotate(by="bo", rating=5))
    queue = f"{QUEUES}/{ok(api.post(QUEUES, json={'display_name': 'q'}))['_id']}"
    ok(api.post(f"{queue}/items", json={"items": [his.ids, hers.ids]}))
    api.succeeded(api.post("/api/v1/spans/bulk", json=_dry_deletion(user_id=ANA)))
    promote(api, search("e-her", HER_WORDS, trace_id="t-her"), search("e-his", "his search"))
    assert found(api, HER_WORDS)
    refused_lines = as_lines([item(HER_WORDS, "t-his", "his", identity_id=ANA), item(9, "t-his")])
    broken = f'{{"identity_id": "{ANA}", "value": "{HER_WORDS}\n'
    mixed = api.succeeded(api.post(BATCHES, content=refused_lines + broken))

    stack.kill(feedback)
    his_ratings = [item(4, "t-his", "his", identity_id=f"u{n}") for n in range(7000)]
    her_note = item(HER_WORDS, "t-his", "his", "note", identity_id=ANA)
    large = gzip.compress(as_lines([*his_ratings[:10], her_note, *his_ratings[10:]]).encode())
    table = "trace_id,span_id,key,value,identity_id\n"
    table += (
        f't-his,his,note,"{HER_WORDS}\nagain",{ANA}\nt-his,his,rating,3,cy\nt-his,his,rating,8,di\n'
    )
    events = [search("e-late", HER_WORDS, metadata={"user_id": ANA}), search("e-his-2", "more")]
    clicks = [
        {"event_id": "e-his", "rank": 1, "kind": "click", "identity_id": who} for who in (ANA, "bo")
    ]
    review = {"judgments": [], "missing_positives": [HER_WORDS]}
    queued = [
        api.post(BATCHES, content=large),
        api.post(BATCHES, content=table),
        api.post(f"{api.dataset}/retrieval-events", json={"items": events}),
        api.post(f"{api.dataset}/signals", json={"items": clicks}),
        api.post(
            f"{api.dataset}/promotions", json={"items": [{"event_id": "e-late", "review": review}]}
        ),
    ]
    request = his.annotate(by=ANA, note=HER_WORDS, headers=NO_WAIT)
    assert places_of_hers(stack)

    dry = erase(api, dry_run=True)
    assert len(span_ids(api)) == 3
    done = erase(api)
    expected = {"spans": 2, "annotations": 2, "signals": 0, "events": 1, "pairs": 1, "jobs": 13}
    assert dry["counts"] == done["counts"] == expected
    assert places_of_hers(stack) == []

    stack.start("worker", "--queue", "feedback")
    ended = [api.succeeded(job) for job in queued]
    assert [job["counts"]["rejected"] for job in ended] == [1, 2, 1, 1, 1]
    assert [(r["line"], r["error"]) for r in api.rejects(ended[0])] == [(11, "erased")]
    assert [r["line"] for r in api.rejects(ended[1])] == [2, 5]
    assert [bool(r["excerpt"]) for r in api.rejects(mixed)] == [False, True, False]
    assert api.ended(request)["error"]["error"] == "erased"
    assert places_of_hers(stack) == []
    assert (span_ids(api), anchors(api)) == (["his"], ["his search"])
    assert found(api, "search") == ["about his search"]
    rating, note = ok(api.get("/api/v1/annotations/summary"))["keys"]
    assert (note["count"], rating["count"], listed(api)["total_count"]) == (0, 7002, 7002)
    assert {one["value"]: one["count"] for one in rating["values"]} == {3: 1, 4: 7000, 5: 1}
    assert ok(api.get(f"{api.dataset}/retrieval-events/e-his"))["signals"][0]["count"] == 1
    assert ok(api.get(queue))["metadata"]["items_count"] == 1


def _dry_deletion(**wanted):
    return {"filter": wanted, "action": "delete", "dry_run": True}


def test_promotions_are_found_without_their_span_or_event_and_what_stays_is_named(stack, api):
    archived = api.new_dataset("old")
    promote(api, search("early", "before its span", trace_id="t1"), dataset=archived)
    for trace_id in ("t1", "t2"):
        Span(api, trace_id).send(user_id=ANA)
        ok(api.delete(f"/api/v1/traces/{trace_id}"))
    promote(
        api,
        search("late", "after its span went", trace_id="t2"),
        search("reused", "hers", metadata={"user_id": ANA}),
        search("same-1", "both asked", metadata={"user_id": ANA}),
        search("same-2", "both asked", metadata={"user_id": "bo"}),
    )
    ok(api.delete(f"{api.dataset}/retrieval-events/reused"))
    promote(api, search("reused", "his", metadata={"user_id": "bo"}))
    version_id = api.succeeded(api.post(f"{archived}/versions", json={}))["result"]["version_id"]
    ok(api.post(f"{archived}/archive"))
    stranger = stack.client()
    promote(stranger, search("theirs", "another owner's", metadata={"user_id": ANA}))

    job = erase(api)

    assert (anchors(api), anchors(api, archived)) == (["both asked", "his"], [])
    assert anchors(stranger) == ["another owner's"]
    events = api.everything(f"{api.dataset}/retrieval-events")
    assert sorted(event["event_id"] for event in events) == ["reused", "same-2"]
    [shared] = api.pairs(q="both")
    assert [pair["example_id"] for pair in job["result"]["kept_pairs"]] == [shared["id"]]
    assert [(v["version_id"], v["pairs"]) for v in job["result"]["versions"]] == [(version_id, 1)]
    assert (job["counts"]["events"], job["counts"]["pairs"]) == (4, 3)
    assert refused(stack.client(api.owner, "read").get(f"/api/v1/jobs/{job['id']}"))[0] == 404


def test_bulk_changes_forget_a_filter_that_names_her(api):
    hers = search("e-her", "hers", metadata={"user_id": ANA})
    promote(api, hers, search("e-his", "his"))
    naming_her = [{"event_id": "e-her"}, {"q": ANA}, {"metadata": {"user_id": ANA}}]
    for wanted in [*naming_her, {"event_id": "e-his"}, {"q": f"{ANA}x"}]:
        change = {"filter": wanted, "action": "delete", "dry_run": True}
        api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=change))

    assert erase(api)["counts"]["jobs"] == len(naming_her) + 1  # and the promotion
    assert erase(api)["counts"]["jobs"] == 0
    assert anchors(api) == ["his"]
    assert [job["kind"] for job in api.everything("/api/v1/jobs")].count("bulk_change") == 5


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_command_names_what_would_stay_before_it_asks(stack, api):
    promote(api, search("e-her", "hers", metadata={"user_id": ANA}))
    api.succeeded(api.post(f"{api.dataset}/versions", json={}))
    declined = stack.run("erase", ANA, api=api, input="n\n")
    assert "is frozen, and holds 1 pair of theirs" in declined.stderr.partition("[y/N]")[0]
    assert anchors(api) == ["hers"]


def test_in_a_shared_trace_only_her_spans_and_those_below_them_go(api):
    parents = {"root": None, "hers": "root", "below-her": "hers", "his": "root", "below-him": "his"}
    ids = {name: f"{number:016x}" for number, name in enumerate(parents, 1)}
    users = {"hers": ANA, "his": "bo"}
    spans = [
        {
            "traceId": "ab" * 16,
            "spanId": ids[name],
            "parentSpanId": ids.get(parent, ""),
            "attributes": [{"key": "user.id", "value": {"stringValue": users[name]}}]
            if name in users
            else [],
        }
        for name, parent in parents.items()
    ]
    ok(api.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    promote(api, *(search(name, name, trace_id="ab" * 16, span_id=ids[name]) for name in parents))
    api.succeeded(
        api.post("/api/v1/spans/bulk", json={"filter": {"user_id": "bo"}, "action": "delete"})
    )

    erase(api)

    assert span_ids(api) == [ids["root"], ids["below-him"]]
    assert anchors(api) == ["below-him", "his", "root"]


def test_a_reviewers_own_work_goes_only_when_asked(stack, api):
    define(api, "rating", "note")
    span = Span(api).send()
    reviewer, app = stack.client(api.owner, "review", "ana"), stack.client(api.owner, "feedback")
    api.succeeded(Span(reviewer).annotate(note="reviewed"))
    api.succeeded(Span(app).annotate(by="ana", rating=1))
    queue = f"{QUEUES}/{ok(api.post(QUEUES, json={'display_name': 'q'}))['_id']}"
    [entry] = ok(api.post(f"{queue}/items", json={"items": [span.ids]}))
    ok(reviewer.post(f"{queue}/items/{entry['_id']}/done"))
    event = f"{api.dataset}/retrieval-events/e"
    ok(api.post(f"{api.dataset}/retrieval-events", json=search("e", "q")))
    ok(reviewer.put(f"{event}/review", json=RELEVANT))

    def work():
        done = ok(api.get(queue))["metadata"]["done_count"]
        return span.values(), done, ok(api.get(event))["review"]["reviewer"]

    erase(api, "ana")
    assert work() == ({("note", "ana"): "reviewed"}, 1, "ana")
    erase(api, "ana", reviewer=True)
    assert work() == ({}, 0, None)


@pytest.mark.parametrize("identity_id", ["", "  ", None])
def test_an_erasure_must_name_someone(api, identity_id):
    assert refused(api.post(ERASURES, json={"identity_id": identity_id})) == (
        400,
        "invalid_request",
    )


@pytest.mark.parametrize(
    "line",
    [
        '{"identity_id": "an\\u00e4", "value": "cut sho',
        "{'value': 1, 'identity_id': 'anä'}",
        "{identity_id: anä, value: 1}",
        '[{"identity_id":"anä"}]',
    ],
)
def test_the_id_in_a_broken_line_is_made_out(line):
    assert fields_of(line)["identity_id"] == "anä"
