"""Sixteen clients at once, each on its own connection. Every job is followed to its end."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api, ok
from tests.support.curating import (
    ASYNC,
    change,
    item,
    lines,
    new_tag,
    new_tags,
    pair_path,
    promote,
    record,
    review,
    save,
    search,
    texts_of,
)

CLIENTS = 16


@pytest.fixture
def race(stack, api):
    """Given `send(client, number)`, gives how each request ended: an error's code, or its JSON."""
    start, dataset = threading.Barrier(CLIENTS, timeout=60), api.dataset

    def take_part(send, number):
        with Api(stack.url, api.owner, api.key) as client:
            client.dataset = dataset
            ok(client.get(dataset))
            start.wait()
            answer = send(client, number)
            assert answer.status_code < 500, answer.text
            if answer.status_code == 202:
                job = client.ended(answer)
                assert job["attempts"] == 1, job  # a retry would hide a deadlock
                return job["error"]["error"] if job["error"] else job
            return answer.json()["error"] if answer.is_error else ok(answer)

    with ThreadPoolExecutor(CLIENTS) as clients:
        yield lambda send: list(clients.map(take_part, [send] * CLIENTS, range(CLIENTS)))


def errors(outcomes):
    return Counter(outcome for outcome in outcomes if isinstance(outcome, str))


def winner(outcomes, loss):
    assert errors(outcomes) == {loss: CLIENTS - 1}
    return next(number for number, outcome in enumerate(outcomes) if outcome != loss)


def test_one_client_gets_the_last_dataset_slot(api, race):
    for number in range(18):
        api.new_dataset(f"earlier {number}")
    datasets = f"{api.project}/datasets"
    outcomes = race(lambda client, number: client.post(datasets, json={"name": f"d{number}"}))
    first = winner(outcomes, "dataset_limit_reached")
    assert [dataset["name"] for dataset in ok(api.get(datasets))["data"]][19:] == [f"d{first}"]


def test_one_client_gets_the_projects_last_tag_slot(api, race):
    new_tags(api, 255)
    ok(record(api, search()))
    ok(review(api, "+"))

    def send(client, number):
        if number == 0:
            return promote(client, headers=ASYNC)
        if number < 4:
            return client.send_file("anchor,positive\na,p\n", tag=f"t{number}")
        return client.post(f"{client.dataset}/tags", json={"name": f"t{number}"})

    first = winner(race(send), "tag_limit_reached")
    assert list(api.tags())[255:] == [f"t{first}" if first else "retrieval_feedback"]
    assert len(api.pairs()) == (first < 4)


def test_one_client_gets_a_pairs_last_tag_slot(api, race):
    tags = new_tags(api, CLIENTS + 31)
    pair = ok(save(api, "a", tag_ids=tags[CLIENTS:]))
    first = winner(race(lambda c, n: save(c, "a", tag_ids=[tags[n]])), "tag_limit_reached")
    assert api.pairs() == [pair | {"revision": 2, "tag_ids": [tags[first], *tags[CLIENTS:]]}]


def test_one_client_replaces_a_revision(api, race):
    pair, tags = ok(save(api, "a")), new_tags(api, CLIENTS)

    def send(client, number):
        if number % 2:
            return change(client, pair, positive=f"p{number}", tag_ids=[tags[number]])
        items = [{"example_id": pair["id"], "expected_revision": 1, "tag_ids": [tags[number]]}]
        return client.post(f"{client.dataset}/examples/tags", json={"items": items})

    first = winner(race(send), "embedding_example_revision_conflict")
    changed = {"positive": f"p{first}" if first % 2 else "p", "tag_ids": [tags[first]]}
    assert api.pairs() == [pair | changed | {"revision": 2}]
    assert [tag["id"] for tag in api.tags().values() if tag["count"]] == [tags[first]]


def test_one_client_replaces_a_review(api, race):
    ok(record(api, search()))
    outcomes = race(lambda c, n: review(c, "+", missing_positives=[f"m{n}"], expected_revision=0))
    first = winner(outcomes, "review_revision_conflict")
    ok(promote(api))
    assert texts_of(api) == [("a", None), (f"m{first}", None)]


def test_one_promotion_applies_and_the_others_replay_it(api, race):
    reused = ok(save(api, "q", "a", negative="c"))
    ok(record(api, search()))
    ok(review(api, "++-"))

    def send(client, number):
        if number % 2:
            return client.post(f"{client.dataset}/promotions", content=lines([item("e", "++-")]))
        return promote(client, headers=ASYNC)

    jobs = race(send)
    assert not errors(jobs)
    results, batches = [job["result"] for job in jobs[::2]], [job["counts"] for job in jobs[1::2]]
    assert sum(one["replayed"] for one in results + batches) == CLIENTS - 1
    assert not any(counts["rejected"] for counts in batches)
    old, new = api.pairs()
    assert (old["id"], old["revision"], new["revision"]) == (reused["id"], 2, 1)
    assert all(result["example_ids"] == [old["id"], new["id"]] for result in results)
    assert api.tags()["retrieval_feedback"]["count"] == 2


def test_one_pair_and_one_event_come_of_sixteen_copies(api, race):
    saved = race(lambda client, _: save(client, "a", origin="playground"))
    assert saved == api.pairs() * CLIENTS
    winner(race(lambda client, n: record(client, search(query=f"q{n}"))), "event_conflict")


def test_a_tag_is_never_deleted_from_under_a_pair(api, race):
    tags = [new_tag(api, f"t{number}") for number in range(CLIENTS // 2)]

    def send(client, number):
        tag = tags[number // 2]
        if number % 2:
            return client.delete(f"{client.project}/tags/{tag}")
        return save(client, f"a{number}", tag_ids=[tag])

    lost = errors(race(send))
    assert lost["tag_in_use"] + lost["not_found"] == lost.total() == len(tags)
    used = sorted(tag for pair in api.pairs() for tag in pair["tag_ids"])
    assert used == [tag["id"] for tag in api.tags().values()]


def test_renaming_tags_while_they_are_being_used_and_made_blocks_nobody(api, race):
    tag, pair = new_tag(api, "x"), ok(save(api, "a"))

    def send(client, number):
        if number % 4 == 0:
            return client.put(f"{client.project}/tags/{tag}", json={"name": "xX"[number % 8 > 0]})
        if number % 4 == 1:
            return client.send_file("anchor,positive\na,p\n", tag=["x", f"new {number}"])
        return save(client, "a", tag_ids=[tag], origin="playground")

    assert not errors(race(send))
    tag_ids = ok(api.get(pair_path(api, pair)))["tag_ids"]
    assert tag_ids == [tag["id"] for tag in api.tags().values()]
    assert len(tag_ids) == 6
