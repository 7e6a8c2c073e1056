"""Short cuts for the tests of spans and annotations."""

import json
from urllib.parse import quote

from tests.support.api import ok

WAIT = {"Prefer": "wait=30"}
DEFINITIONS = "/api/v1/annotation-definitions"
BATCHES = "/api/v1/annotation-batches"
QUEUES = "/v2/annotation-queues"
TYPES = {
    "rating": {"type": "range", "min": 1, "max": 5},
    "verdict": {"type": "single_select", "options": ["good", "bad"]},
    "defects": {"type": "multi_select", "options": ["wrong", "rude", "long"]},
    "helpful": {"type": "boolean"},
    "note": {"type": "text"},
    "answer": {"type": "correction"},
}


def define(api, *keys):
    for key in keys or TYPES:
        ok(api.post(DEFINITIONS, json={"key": key, "title": key.title(), **TYPES[key]}), 201)


def item(value, trace_id="t", span_id="s", key="rating", **more):
    return {"trace_id": trace_id, "span_id": span_id, "key": key, "value": value, **more}


def as_lines(items):
    return "".join(json.dumps(one) + "\n" for one in items)


def send_batch(api, items, **headers):
    """The job, once it has succeeded."""
    return api.succeeded(api.post(BATCHES, json={"items": items}, headers=WAIT | headers))


def listed(api, **filters):
    return ok(api.get("/api/v1/annotations", params=filters))


class Span:
    """The routes of one span, which is not stored until `send`."""

    def __init__(self, api, trace_id="t", span_id="s"):
        self.api, self.ids = api, {"trace_id": trace_id, "span_id": span_id}
        self._path = f"traces/{quote(trace_id)}/spans/{quote(span_id)}"
        self.path = f"/api/v1/{self._path}"

    def send(self, kind="chat_completion", **fields):
        ok(self.api.post("/api/v1/spans", json={**self.ids, "kind": kind, **fields}))
        return self

    def read(self):
        return ok(self.api.get(self.path))

    def values(self):
        """By key and reviewer."""
        shown = self.read()["annotations"]
        values = {(one["key"], one["identity_id"]): one["value"] for one in shown}
        assert len(values) == len(shown)
        return values

    def evaluate(self, value=False, output_type="boolean", name="judge", **fields):
        output = {"name": name, "output_type": output_type, "value": value, **fields}
        return self.api.post(f"{self.path}/evaluations", json=output)

    def annotate(self, *entries, by=None, headers=WAIT, **values):
        entries = [*entries, *({"key": key, "value": value} for key, value in values.items())]
        return self._request("POST", {"annotations": entries}, by, headers)

    def remove(self, by=None, headers=WAIT, **fields):
        return self._request("DELETE", fields, by, headers)

    def _request(self, method, body, by, headers):
        body |= {"metadata": {"identity_id": by}} if by else {}
        return self.api.request(method, f"/v2/{self._path}/annotation", json=body, headers=headers)
