"""Jobs of every kind that Feedline 0.1.0 left unfinished, and how each must end."""

from typing import NamedTuple

from tests.support.api import ok
from tests.support.curating import item, lines, review_of, search
from tests.upgrade.history import BATCHES, annotation, define, numbered

# Each is a little more than the first step of such a job takes.
IMPORT_ROWS, CHANGED_PAIRS, ANNOTATIONS, EVENTS, PROMOTIONS = 8100, 2100, 2100, 1100, 550


class Unfinished(NamedTuple):
    job: dict
    counts: dict  # once it has succeeded
    dataset: str | None  # a path
    size: int | None  # the pairs in that dataset, once all its jobs have succeeded


class Backlog:
    """The owner `busy`. Of its `jobs`, those named in `stopped` go on only when retried."""

    def __init__(self, release):
        self._release, self._api = release, release.client("busy")
        self.key, self.jobs, self.stopped = self._api.key, {}, []
        self._prepare()
        self._stop_for_good()
        self._stop_halfway()
        self._queue()

    def _expect(self, name, job, dataset=None, size=None, **counts):
        self.jobs[name] = Unfinished(job, counts, dataset, size)

    def _half(self, answer):
        return self._release.run_half(self._api, answer)

    def _prepare(self):
        api, self._datasets = self._api, {}
        define(api)
        ok(
            api.post(
                "/api/v1/spans", json={"trace_id": "chat", "span_id": "answer", "kind": "other"}
            )
        )
        same = [{"anchor": text, "positive": text} for text in ("First twin", "Another one")]
        contents = {
            "changed": numbered(CHANGED_PAIRS),
            "audited": same,
            "frozen": numbered(3),
            "waiting": same,
        }
        for name, rows in contents.items():
            self._datasets[name] = api.new_dataset(name)
            self._release.run(api, api.send_file(lines(rows), self._datasets[name]))

    def _half_import(self, name, content):
        """The file starts and ends with a bad row, and its last pair repeats its first."""
        dataset = self._api.new_dataset(name)
        job = self._half(self._api.send_file(content, dataset, tag=name))
        assert 0 < job["counts"]["rows"] < IMPORT_ROWS
        counts = {"rows": IMPORT_ROWS + 3, "created": IMPORT_ROWS, "duplicates": 1, "rejected": 2}
        self._expect(name, job, dataset, IMPORT_ROWS, **counts)
        return job

    def _stop_for_good(self):
        api, ask = self._api, self._release.ask
        cancelled = self._half_import("cancelled import", _json_lines())
        ok(api.post(f"/api/v1/jobs/{cancelled['id']}/cancel"))
        ask("hand_back", cancelled["id"])
        ask("give_up", self._half_import("failed import", _csv())["id"])
        unstarted = ok(api.post(BATCHES, json={"items": [annotation("note", "Cancelled")]}))
        ok(api.post(f"/api/v1/jobs/{unstarted['id']}/cancel"))
        self._expect("cancelled annotations", unstarted, rows=1, applied=1, rejected=0)
        self.stopped = list(self.jobs)

    def _stop_halfway(self):
        api = self._api
        self._half_import("half an import", _csv())

        path = self._datasets["changed"]
        tag = ok(api.post(f"{path}/tags", json={"name": "changed"}))
        change = {"action": "add_tags", "tag_ids": [tag["id"]], "all": True}
        job = self._half(api.post(f"{path}/examples/bulk", json=change))
        changed = {"matched": CHANGED_PAIRS, "changed": CHANGED_PAIRS}
        self._expect("half a bulk change", job, path, CHANGED_PAIRS, **changed)

        path = self._datasets["audited"]
        job = self._half(api.post(f"{path}/audits", json={}))
        self._expect("half an audit", job, path, 2, pairs=2, tagged=2)

        path = self._datasets["frozen"]
        job = self._half(api.post(f"{path}/versions", json={"name": "late"}))
        self._expect("half a freeze", job, path, 3, pairs=3)

        path = api.new_dataset("searched")
        events = [search(f"event {n}") for n in range(EVENTS)]
        job = self._half(api.post(f"{path}/retrieval-events", json={"items": [{}, *events]}))
        self._expect("half the events", job, rows=EVENTS + 1, created=EVENTS, rejected=1)

        path = api.new_dataset("promoted")
        reviews = [item(f"event {n}", "+-.", query=f"query {n}") for n in range(PROMOTIONS)]
        job = self._half(api.post(f"{path}/promotions", json={"items": reviews}))
        applied = {"rows": PROMOTIONS, "applied": PROMOTIONS, "replayed": 0}
        self._expect("half the promotions", job, path, PROMOTIONS, **applied)

        # Past the size that rides in the job's row, so it is a stored file.
        notes = [annotation("note", "x" * 200, f"trace {n}") for n in range(ANNOTATIONS)]
        job = self._half(api.post(BATCHES, content=lines([*notes, annotation("rating", 99)])))
        kept = {"rows": ANNOTATIONS + 1, "pending": ANNOTATIONS, "rejected": 1}
        self._expect("half the annotations", job, **kept)
        self._release.ask("hand_back", job["id"])

    def _queue(self):
        api, path = self._api, self._datasets["waiting"]

        def queued(name, answer, **counts):
            self._expect(f"queued {name}", ok(answer), **counts)

        queued("audit", api.post(f"{path}/audits", json={}), pairs=2, tagged=2)
        queued("freeze", api.post(f"{path}/versions", json={}), pairs=2)
        deletion = {"action": "delete", "filter": {"q": "twin"}}
        queued("bulk change", api.post(f"{path}/examples/bulk", json=deletion), deleted=1, kept=0)
        named = {"anchor": "q", "positive": "a", "negative": ["n"], "delimiter": ";", "tag": "x"}
        file = "q;a;n\nOne;Uno;Dos\nTwo;Dos;Uno\n"
        queued("import", api.send_file(file, path, **named), rows=2, created=2)
        queued("dry run", api.send_file(file, path, dry_run=True, **named), duplicates=2)
        upload = ok(api.post(f"{api.project}/uploads", content=lines(numbered(2))))
        answer = api.send_file(b"", path, upload_id=upload["id"])
        queued("import of an upload", answer, dataset=path, size=5, created=2)
        assert ok(api.get(f"{path}/search?q=uno", headers={"Prefer": "wait=0"}))["index"]["behind"]

        path, events = api.dataset, f"{api.dataset}/retrieval-events"
        queued("events", api.post(events, json={"items": [search("a"), search("b")]}), created=2)
        ok(api.post(events, json=search("alone", query="alone")))
        ok(api.put(f"{events}/alone/review", json=review_of("+-.")))
        queued("promotion", api.post(f"{events}/alone/promote"))
        answer = api.post(f"{path}/promotions", json={"items": [item("c", "+-.")]})
        queued("promotions", answer, dataset=path, size=2, applied=1)

        path = "/v2/traces/chat/spans/answer/annotation"
        entries = [{"key": "rating", "value": 4}, {"key": "verdict", "value": "good"}]
        queued("annotating", api.post(path, json={"annotations": entries}))
        queued("removal", api.request("DELETE", path, json={"keys": ["verdict"]}))
        items = [annotation("helpful", True), annotation("helpful", False, "late")]
        queued("annotations", api.post(BATCHES, json={"items": items}), applied=1, pending=1)


def _rows():
    bad = {"anchor": "No positive", "positive": ""}
    return [bad, *numbered(IMPORT_ROWS), *numbered(1), bad]


def _json_lines():
    return lines(_rows())


def _csv():
    return "anchor,positive\n" + "".join(f"{r['anchor']},{r['positive']}\n" for r in _rows())
