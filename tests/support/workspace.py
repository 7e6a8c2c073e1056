"""One of everything that an id can name."""

import uuid

from tests.support.api import ok
from tests.support.feedback import DEFINITIONS, QUEUES, WAIT, Span
from tests.support.receiver import WEBHOOKS, shared_receiver


class Workspace:
    """`ids` go by the names that routes give them. Every stored text holds `secret`.

    It is a new dataset in a new project, unless it is to lie `beside` another in the same project.
    """

    def __init__(self, api, beside=None):
        self.api, self.secret, name = api, f"secret{uuid.uuid4().hex}", uuid.uuid4().hex
        slug = beside.ids["slug"] if beside else f"project{name}"
        ok(api.post("/api/v1/projects", json={"slug": slug}))
        self.project = f"/api/v1/projects/{api.owner}/{slug}"
        dataset_id = self._make(f"{self.project}/datasets", name=self.secret)["id"]
        self.dataset = f"{self.project}/datasets/{dataset_id}"
        self.ids = {
            "owner_slug": api.owner,
            **dict.fromkeys(["project_slug", "project", "slug"], slug),
            "dataset_id": dataset_id,
            "key_id": self._make("/api/v1/keys", name=self.secret, scope="review")["id"],
            **self._webhook(),
            **self._pairs(),
            **self._search(f"event{name}"),
            **self._span(f"trace{name}", f"span{name}", f"key{name}"),
        }

    def _make(self, path, **fields):
        return ok(self.api.post(path, json=fields))

    def _webhook(self):
        """For an event that no walk causes, since a delivery would pass for a change."""
        url = shared_receiver().url
        webhook = self._make(WEBHOOKS, url=f"{url}/{self.secret}", events=["job.cancelled"])
        return {"webhook_id": webhook["id"]}

    def _pairs(self):
        api, secret = self.api, self.secret
        file = f"anchor,positive,negative\n{secret},{secret} p,n\n{secret},,\n"
        upload = ok(api.post(f"{self.project}/uploads", content=file, params={"filename": secret}))
        job = api.send_file(b"", self.dataset, upload_id=upload["id"], tag=secret)
        version = api.succeeded(self._make(f"{self.dataset}/versions", name=secret))
        [pair] = api.pairs(self.dataset)
        return {
            "upload_id": upload["id"],
            **dict.fromkeys(["job_id", "import_id"], api.succeeded(job)["id"]),
            "version_id": version["result"]["version_id"],
            "from": version["result"]["version_id"],
            "example_id": pair["id"],
            "tag_id": pair["tag_ids"][0],
        }

    def _search(self, event_id):
        event = {
            "event_id": event_id,
            "query": self.secret,
            "results": [{"rank": 1, "text": self.secret}],
            "review": {"judgments": [{"rank": 1, "relevant": True}]},
        }
        self.api.succeeded(self._make(f"{self.dataset}/promotions", items=[event]))
        # The first search builds an index, which would otherwise pass for a change.
        ok(self.api.get(f"{self.dataset}/search", params={"q": "p"}, headers=WAIT))
        return {"event_id": event_id}

    def _span(self, trace_id, span_id, key):
        self._make(DEFINITIONS, key=key, title=self.secret, type="correction")
        span = Span(self.api, trace_id, span_id).send("deployment", input=self.secret)
        evaluation = ok(span.evaluate(self.secret, "string", name=self.secret))
        self.api.succeeded(span.annotate(**{key: self.secret}))
        ids = {"key": key, "log_id": span.read()["log_id"]}
        ids["queue_id"] = int(self._make(QUEUES, display_name=self.secret)["_id"])
        [item] = self._make(f"{QUEUES}/{ids['queue_id']}/items", items=[span.ids])
        ids["item_id"] = int(item["_id"])
        return span.ids | ids | {"parent_annotation_id": evaluation["id"]}
