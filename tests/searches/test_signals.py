import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

from app.searches import signals
from app.searches.schemas import SignalIn
from feedline import Client
from tests.support.api import ok, refused
from tests.support.feedback import as_lines


def search(event_id="e", ranks=5):
    results = [{"rank": rank, "text": f"text {rank}"} for rank in range(1, ranks + 1)]
    return {"event_id": event_id, "query": "q", "results": results}


def record(api, *given, **more):
    return ok(api.post(f"{api.dataset}/retrieval-events", json=search(*given, **more)))


def signal(rank, kind="click", user=None, event_id="e"):
    return {"event_id": event_id, "rank": rank, "kind": kind, "identity_id": user}


def send(api, *items, sender=None):
    sender = sender or api
    return sender.succeeded(sender.post(f"{api.dataset}/signals", content=as_lines(items)))


def read(api, event_id="e"):
    return ok(api.get(f"{api.dataset}/retrieval-events/{event_id}"))


def suggestion(event):
    judgments = (event["suggested_review"] or {"judgments": []})["judgments"]
    return {one["rank"]: one["relevant"] for one in judgments}


def listed(api, **filters):
    return [one["event_id"] for one in api.everything(f"{api.dataset}/retrieval-events", **filters)]


def test_signals_suggest_a_review_and_change_nothing_until_it_is_accepted(api, stack):
    record(api)
    app = stack.client(api.owner, "feedback")
    sent = [
        *[signal(1, "not_helpful", "a"), signal(1, "click", "a")],  # a verdict beats a click
        *[signal(2, "click", "a"), signal(2, "click", "a"), signal(2, "click", "b")],
        *[signal(3, "click", "a"), signal(3, "not_helpful", "b")],  # they disagree
        *[signal(4, "not_helpful"), signal(4, "helpful")],  # the later one stands
        signal(6),
        signal(1, "like"),
    ]
    counts = send(api, *sent, sender=app)["counts"]
    assert counts == {"rows": 11, "created": 8, "duplicates": 1, "pending": 0, "rejected": 2}

    event = read(api)
    assert suggestion(event) == {1: False, 2: True, 4: True}
    assert [tuple(one.values()) for one in event["signals"]] == [
        *[(1, "click", 1), (1, "not_helpful", 1), (2, "click", 2)],
        *[(3, "click", 1), (3, "not_helpful", 1), (4, "helpful", 1)],
    ]
    assert (event["state"], event["review"], api.pairs(), api.tags()) == (
        "unreviewed",
        None,
        [],
        {},
    )
    again = ok(app.post(f"{api.dataset}/retrieval-events", json=search()), 200)
    assert (again["signals"], again["suggested_review"]) == ([], None)

    path = f"{api.dataset}/retrieval-events/e"
    assert ok(api.put(f"{path}/review", json=event["suggested_review"]))["signals"] != []
    api.succeeded(api.post(f"{path}/promote"))
    assert {(p["positive"], p["negative"]) for p in api.pairs()} == {
        ("text 2", "text 1"),
        ("text 4", "text 1"),
    }


def test_the_filter_follows_the_suggestion(api):
    record(api), record(api, "quiet")
    send(api, signal(1, "click", "a"))
    assert (listed(api, suggested=True), listed(api, suggested=False)) == (["e"], ["quiet"])
    assert listed(api, suggested=True, state="reviewed") == []
    send(api, signal(1, "not_helpful", "b"))
    assert (listed(api, suggested=True), read(api)["suggested_review"]) == ([], None)


def test_a_signal_waits_for_its_event_and_goes_with_it(api):
    early = [signal(2), signal(9), signal(9, event_id="none"), signal(1, event_id="carried")]
    assert send(api, *early)["counts"]["pending"] == 4
    assert suggestion(record(api)) == {2: True}
    record(api, "none")
    carried = search("carried") | {"review": {"judgments": [{"rank": 1, "relevant": True}]}}
    api.succeeded(api.post(f"{api.dataset}/promotions", json={"items": [carried]}))
    assert listed(api, suggested=True) == ["e", "carried"]

    ok(api.delete(f"{api.dataset}/retrieval-events/e"))
    assert record(api)["signals"] == []


def test_signals_that_race_their_events_all_count(api):
    names, _ = [f"e{n}" for n in range(12)], api.dataset
    with ThreadPoolExecutor(6) as pool:
        calls = [
            call
            for name in names
            for call in (
                pool.submit(send, api, signal(1, event_id=name)),
                pool.submit(record, api, name),
            )
        ]
    assert all(call.result() for call in calls)
    assert sorted(listed(api, suggested=True)) == sorted(names)


def test_the_latest_verdict_stands_in_whatever_order_jobs_run(api, stack):
    dataset_id = int(api.dataset.rpartition("/")[2])
    kinds = list(enumerate(["helpful", "click", "helpful", "not_helpful"], 1))
    with stack.db.write() as session:
        for number, order in enumerate(permutations(kinds)):
            for job_id, kind in order:
                sent = SignalIn(event_id=str(number), rank=1, kind=kind)
                signals.record(session, dataset_id, [signals.Sent(sent, job_id, 1)])
        found = signals.reactions_of(session, dataset_id, [str(n) for n in range(24)])
    assert [one.counts for one in found.values()] == [{(1, "click"): 1, (1, "not_helpful"): 1}] * 24


def test_signals_stay_in_their_dataset_which_must_be_open(api):
    other = api.new_dataset("other")
    api.succeeded(api.post(f"{other}/signals", json=signal(1)))
    assert record(api)["signals"] == []
    ok(api.post(f"{other}/archive"))
    assert refused(api.post(f"{other}/signals", json=signal(1))) == (409, "dataset_archived")


def test_from_a_click_to_a_pair_by_the_client_and_the_command(shared_stack):
    stack = shared_stack("sqlite")
    api = stack.client()
    with Client(stack.url, api.key) as client:
        dataset = client.dataset()
        event_id = dataset.record_search("q", ["wrong", "right"])
        dataset.signal(event_id, 2, identity_id="a")
        client.flush()
        unhelpful = as_lines([signal(1, "not_helpful", event_id=event_id)])
        done = stack.run("signals", "-", "--json", api=api, input=unhelpful)
        assert (done.returncode, json.loads(done.stdout)["counts"]["created"]) == (0, 1)

        [event] = dataset.events(suggested=True)
        assert [(one.rank, one.kind) for one in event.signals] == [(1, "not_helpful"), (2, "click")]
        dataset.accept_suggestion(event)
        dataset.promote(event_id).wait()
        assert [(pair.positive, pair.negative) for pair in dataset.pairs()] == [("right", "wrong")]
