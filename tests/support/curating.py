"""Short cuts for tests of pairs, tags and promotions."""

import json

from tests.support.api import ok

WAIT = {"Prefer": "wait=30"}
ASYNC = {"Prefer": "respond-async"}


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def save(api, anchor, positive="p", dataset=None, **more):
    body = {"anchor": anchor, "positive": positive, **more}
    return api.post(f"{dataset or api.dataset}/examples", json=body)


def pair_path(api, pair):
    return f"{api.dataset}/examples/{pair['id']}"


def change(api, pair, **changes):
    return api.put(pair_path(api, pair), json={"expected_revision": pair["revision"], **changes})


def new_tag(api, name):
    return ok(api.post(f"{api.dataset}/tags", json={"name": name}))["id"]


def new_tags(api, count):
    """The ids of so many new tags, which no pair has. A scratch dataset makes them quickly."""
    scratch = api.new_dataset("scratch")
    rows = [{"anchor": f"a{n}", "positive": "p", "tags": [f"tag {n}"]} for n in range(count)]
    api.succeeded(api.send_file(lines(rows), scratch, tags_column="tags"))
    ok(api.post(f"{scratch}/examples/bulk", json={"action": "delete", "all": True}, headers=WAIT))
    return [tag["id"] for name, tag in api.tags().items() if name.startswith("tag ")]


def import_pairs(api, anchors, **options):
    """The ended job."""
    rows = [{"anchor": anchor, "positive": "p"} for anchor in anchors]
    return api.succeeded(api.send_file(lines(rows), **options))


def search(event_id="e", texts="abc", query="q"):
    results = [{"rank": rank, "text": text} for rank, text in enumerate(texts, 1)]
    return {"event_id": event_id, "query": query, "results": results}


def review_of(marks, **more):
    """A character for each rank: `+` is relevant, `-` is not, and `.` is unjudged."""
    judged = [(rank, mark) for rank, mark in enumerate(marks, 1) if mark != "."]
    return {"judgments": [{"rank": rank, "relevant": mark == "+"} for rank, mark in judged], **more}


def item(event_id, marks, texts="abc", query="q", **more):
    return search(event_id, texts, query) | {"review": review_of(marks, **more)}


def event_path(api, event_id="e"):
    return f"{api.dataset}/retrieval-events/{event_id}"


def record(api, event):
    return api.post(f"{api.dataset}/retrieval-events", json=event)


def review(api, marks, event_id="e", **more):
    return api.put(f"{event_path(api, event_id)}/review", json=review_of(marks, **more))


def promote(api, event_id="e", headers=WAIT):
    return api.post(f"{event_path(api, event_id)}/promote", headers=headers)


def promoted(api, marks, event_id="e", texts="abc", **more):
    """Record, review and promote a search. Gives the job's result."""
    ok(record(api, search(event_id, texts)))
    ok(review(api, marks, event_id, **more))
    return ok(promote(api, event_id), 200)["result"]


def promote_all(api, items):
    return api.succeeded(api.post(f"{api.dataset}/promotions", json={"items": items}))


def texts_of(api, **filters):
    return [(pair["positive"], pair["negative"]) for pair in api.pairs(**filters)]
