"""Recording what every GET route shows, and telling how a later answer differs."""

from itertools import product
from typing import Any, NamedTuple
from urllib.parse import quote

from tests.support.api import ok

P = "/api/v1/projects/{owner_slug}/{project_slug}"
D = P + "/datasets/{dataset_id}"
PROFILES = ["pairs", "triplets", "flagembedding", "full"]
MOST_PAGES = 3  # the lists of the history are shorter; of a backlog's, the start is enough


class Answer(NamedTuple):
    route: str
    url: str
    query: dict
    status: int
    shown: Any


def fetch(api, route, url, query):
    """JSON with a list's pages joined, or else bytes."""
    answer = api.get(url, params=query, headers={"Prefer": "wait=20"} if "q" in query else {})
    if route == "/metrics":
        return Answer(route, url, query, answer.status_code, _samples(answer.text))
    if answer.headers["Content-Type"] != "application/json":
        return Answer(route, url, query, answer.status_code, answer.content)
    shown = page = answer.json()
    for _ in range(MOST_PAGES - 1):
        if cursor := page.get("next_cursor"):
            page = ok(api.get(url, params=query | {"cursor": cursor}))
            shown["data"] += page["data"]
    if answer.is_error:
        del shown["message"]  # prose may change
    shown.pop("next_cursor", None)  # it is opaque
    return Answer(route, url, query, answer.status_code, shown)


def _samples(metrics):
    """Less those that move by themselves: requests count each other, and ages grow."""
    moving = "#", "feedline_request", "feedline_oldest_job_age_seconds"
    return dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith(moving))


def differences(old, new, place=""):
    """A new field is none."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name in new:
                yield from differences(value, new[name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{place} had {len(old)} entries, and has {len(new)}"
        for index, entries in enumerate(zip(old, new, strict=False)):
            yield from differences(*entries, f"{place}[{index}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


class Recording:
    """All that one owner can read. Given `searches`, it also searches and filters each dataset."""

    def __init__(self, api, *, searches=()):
        self._api, self._searches, self.answers = api, searches, []
        for project in self._list("/api/v1/projects"):
            self._project({"owner_slug": api.owner, "project_slug": project["slug"]})
        self._jobs()
        self._spans()
        self._annotations()

    def changes(self, api):
        """How the answers to `api` differ from those recorded."""
        for old in self.answers:
            new = fetch(api, old.route, old.url, old.query)
            request = f"GET {old.url} {old.query or ''}: "
            if new.status != old.status:
                yield f"{request}was {old.status}, and is {new.status} {new.shown!r:.200}"
            else:
                yield from differences(old.shown, new.shown, request)

    def get(self, route, ids=None, **query):
        url = route.format_map({name: quote(str(one), "") for name, one in (ids or {}).items()})
        self.answers.append(fetch(self._api, route, url, query))
        return self.answers[-1].shown

    def _list(self, route, ids=None, **query):
        return self.get(route, ids, limit=100, **query)["data"]

    def _project(self, ids):
        self.get(P, ids)
        for upload in self._list(P + "/uploads", ids):
            self.get(P + "/uploads/{upload_id}", ids | {"upload_id": upload["id"]})
        for dataset in self.get(P + "/datasets", ids)["data"]:
            self._dataset(ids | {"dataset_id": dataset["id"]})

    def _dataset(self, ids):
        self.get(D, ids)
        tags, imports = self.get(D + "/tags", ids)["data"], self._list(D + "/imports", ids)
        pairs = self._list(D + "/examples", ids)
        events = self._list(D + "/retrieval-events", ids)
        for pair in _some(pairs):
            self.get(D + "/examples/{example_id}", ids | {"example_id": pair["id"]})
        for event in _some(events):
            self.get(D + "/retrieval-events/{event_id}", ids | {"event_id": event["event_id"]})
        for version in self._list(D + "/versions", ids):
            self._version(ids | {"version_id": version["id"]})
        if not self._searches:
            return
        filters = {
            "tag_id": [tag["id"] for tag in tags],
            "import_id": [job["id"] for job in imports],
            "event_id": [event["event_id"] for event in events],
            "origin": ["import", "manual", "playground", "search_feedback"],
            "q": self._searches,
        }
        for name, values in filters.items():
            for value in values if pairs else ():
                self._list(D + "/examples", ids, **{name: value})
        for state in ("unreviewed", "reviewed", "promoted"):
            self._list(D + "/retrieval-events", ids, state=state)
        for words in self._searches:
            self._list(D + "/search", ids, q=words)

    def _version(self, ids):
        version = D + "/versions/{version_id}"
        self.get(version, ids)
        self._list(version + "/examples", ids)
        for profile, form in product(PROFILES, ["jsonl", "csv", "parquet"]):
            self.get(version + "/export", ids, profile=profile, format=form)
        for split in ("train", "eval", "all"):
            self.get(version + "/export", ids, profile="full", split=split)
        self.get(version + "/export", ids, profile="beir")

    def _jobs(self):
        for job in self._list("/api/v1/jobs"):
            ids = {"job_id": job["id"]}
            self.get("/api/v1/jobs/{job_id}", ids)
            if self._list("/api/v1/jobs/{job_id}/rejects", ids):
                self.get("/api/v1/jobs/{job_id}/rejects", ids, format="csv")
        for name, value in [("status", "failed"), ("kind", "import"), ("project", "default")]:
            self._list("/api/v1/jobs", **{name: value})

    def _spans(self):
        for span in self._list("/api/v1/spans"):
            ids = {name: span[name] for name in ("trace_id", "span_id")}
            self.get("/api/v1/traces/{trace_id}/spans/{span_id}", ids)
            self._list("/api/v1/spans", trace_id=span["trace_id"], kind=span["kind"])
        for log in self._list("/api/v1/logs"):
            self.get("/api/v1/logs/{log_id}", {"log_id": log["id"]})

    def _annotations(self):
        for definition in self._list("/api/v1/annotation-definitions"):
            self.get("/api/v1/annotation-definitions/{key}", {"key": definition["key"]})
            self._list("/api/v1/annotations", key=definition["key"])
        since = "2021-01-01T00:00:00Z"
        for query in ({}, {"pending": True}, {"identity_id": "user-7"}, {"since": since}):
            self._list("/api/v1/annotations", **query)
        self.get("/api/v1/annotations/summary")
        self.get("/api/v1/reference-pairs")


def _some(entries):
    """Of a long list, a few from each end."""
    return entries if len(entries) <= 20 else entries[:10] + entries[-10:]
