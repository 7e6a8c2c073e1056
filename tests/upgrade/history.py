"""Settled data of every feature, written through the API of Feedline 0.1.0.

Every request here must be one that 0.1.0 understands.
"""

import gzip
import io

import openpyxl
import pyarrow
import pyarrow.parquet

from tests.support.api import ok
from tests.support.curating import item, lines, review_of, search

FAQ = (
    "anchor,positive,negative,topics\n"
    'How do refunds work?,"Within 30 days, to the same card.",We ship worldwide.,billing\n'
    'How do refunds work ?,"Within 30 days, to the same card!",,billing\n'
    "Do you ship abroad?,We ship worldwide.,,shipping\n"
    '退款需要多久？,"三十天内。\n第二行",=1+1,billing\n'
    "Ação é grátis? 🙂,Sim.,Não.,\n"
    "The same text,The same text,,\n"
    "Edit me,Before,,\n"
    "Delete me,Soon,,\n"
    "No positive,,,\n"
)
FAQ_REQUEST = {
    "content": FAQ.encode(),
    "params": {"tag": "faq", "tags_column": "topics", "filename": "faq.csv"},
    "headers": {"Idempotency-Key": "faq"},
}
UPLOAD = "anchor,positive\nUploaded,And never imported\n"
DEFINITIONS = {
    "rating": {"type": "range", "min": 1, "max": 5},
    "verdict": {"type": "single_select", "options": ["good", "bad"]},
    "defects": {"type": "multi_select", "options": ["wrong", "rude"]},
    "helpful": {"type": "boolean"},
    "note": {"type": "text"},
    "answer": {"type": "correction"},
}
BATCHES = "/api/v1/annotation-batches"
OTLP_TRACE = "0af7651916cd43dd8448eb211c80319c"


def numbered(count, name="row"):
    return [{"anchor": f"{name} {n}?", "positive": f"Answer {n} to {name}."} for n in range(count)]


def define(api):
    for key, shape in DEFINITIONS.items():
        body = {"key": key, "title": key.title(), **shape}
        ok(api.post("/api/v1/annotation-definitions", json=body))


def annotation(key, value, trace_id="chat", span_id="answer", **more):
    return {"trace_id": trace_id, "span_id": span_id, "key": key, "value": value, **more}


class History:
    """The owner `acme`, whose jobs have all ended. Each attribute is as 0.1.0 gave it."""

    def __init__(self, release):
        self._release, self._api = release, release.client("acme")
        self.keys = {scope: release.client("acme", scope).key for scope in ("read", "feedback")}
        self.keys |= {"write": self._api.key, "revoked": release.client("acme").key}
        release.ask("revoke", self.keys["revoked"])
        self.datasets = {"default": self._api.dataset}  # paths
        self.jobs, self.pairs = {}, {}
        self._imports()
        self._edits()
        self._searches()
        self._suppliers()
        self._versions()
        self._spans()
        self._annotations()
        self._other_places()

    def _run(self, name, answer, status="succeeded"):
        self.jobs[name] = self._release.run(self._api, answer, status)
        return self.jobs[name]

    def _post(self, path, **body):
        """To a path in the default dataset."""
        return self._api.post(f"{self._api.dataset}/{path}", json=body)

    def _pair(self, anchor, dataset=None):
        [pair] = [pair for pair in self._api.pairs(dataset) if pair["anchor"] == anchor]
        return pair

    def _edit(self, anchor, dataset, **changes):
        pair = self._pair(anchor, dataset)
        body = {"expected_revision": pair["revision"], **changes}
        return ok(self._api.put(f"{dataset}/examples/{pair['id']}", json=body))

    def _delete(self, pair):
        path = f"{self._api.dataset}/examples/{pair['id']}"
        ok(self._api.delete(path, params={"expected_revision": pair["revision"]}))

    def _imports(self):
        api, workbook, parquet, xlsx = self._api, openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
        self._run("faq", api.post(f"{api.dataset}/imports", **FAQ_REQUEST))
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(numbered(2, "parquet")), parquet)
        for row in [("anchor", "positive"), ("In a workbook", 42)]:
            workbook.active.append(row)
        workbook.save(xlsx)
        self._run("parquet", api.send_file(parquet.getvalue()))
        self._run("xlsx", api.send_file(xlsx.getvalue()))
        self._run("gzip", api.send_file(gzip.compress(lines(numbered(110)).encode()), tag="many"))
        self._run("dry run", api.send_file(lines(numbered(3, "dry")), dry_run=True))
        self._run("refused", api.send_file(FAQ, invalid_row_policy="fail"), "failed")
        self._run("unreadable", api.send_file("x,y,z\n1,2,3\n"), "failed")

        uploads = f"{api.project}/uploads"
        used = ok(api.post(uploads, content=lines(numbered(2, "upload"))))
        self._run("from upload", api.send_file(b"", upload_id=used["id"]))
        self.upload = ok(api.post(uploads, content=UPLOAD, params={"filename": "later.csv"}))

    def _edits(self):
        api = self._api
        tag = ok(self._post("tags", name="by hand"))["id"]
        ok(api.put(f"{api.project}/tags/{tag}", json={"name": "Geprüft"}))
        ok(self._post("tags", name="unused"))
        for origin in ("manual", "playground"):
            saved = self._post(
                "examples", anchor=origin, positive="p", origin=origin, tag_ids=[tag]
            )
            self.pairs[origin] = ok(saved)
        self.pairs["edited"] = self._edit("Edit me", api.dataset, positive="After")
        self._delete(self._pair("Delete me"))
        change = {"action": "add_tags", "tag_ids": [tag], "filter": {"q": "row 10"}}
        self._run("tagging", self._post("examples/bulk", **change))
        taken_back = {"import_id": self.jobs["parquet"]["id"]}
        self._run("taking back", self._post("examples/bulk", action="delete", filter=taken_back))

    def _searches(self):
        api, events = self._api, f"{self._api.dataset}/retrieval-events"
        about = {"model": "mini", "metadata": {"user_id": "user-7"}, "trace_id": "chat"}
        for name in ("unreviewed", "reviewed", "promoted", "deleted"):
            ok(api.post(events, json=search(name, query=name) | about | {"span_id": "answer"}))
        for name in ("reviewed", "promoted", "deleted"):
            review = review_of("+-.", missing_positives=["Never shown."])
            ok(api.put(f"{events}/{name}/review", json=review))
        for name in ("promoted", "deleted"):
            self._run(f"promotion of {name}", api.post(f"{events}/{name}/promote"))
        ok(api.delete(f"{events}/deleted"))
        self._run("events", api.post(events, json={"items": [search("one"), {"query": "no id"}]}))
        reviews = [item("two", "+.-", query="two"), item("three", "---", query="three")]
        self._run("promotions", self._post("promotions", items=reviews))

    def _suppliers(self):
        """Two imports that share a pair, one edited pair, and one that a person saved too."""
        api = self._api
        path = self.datasets["overlap"] = api.new_dataset("overlap")
        rows = numbered(5, "overlap")
        self._run("first overlap", api.send_file(lines(rows[:4]), path))
        self._run("second overlap", api.send_file(lines(rows[3:]), path))
        self._edit(rows[0]["anchor"], path, positive="Edited.")
        ok(api.post(f"{path}/examples", json=rows[1]))

    def _versions(self):
        api = self._api
        self._run("audit", self._post("audits"))
        flagged = api.tags()["audit:near_duplicate"]["id"]
        self._run("freeze", self._post("versions", name="all", eval_fraction=0.2))
        chosen = {"tag_ids": [api.tags()["faq"]["id"]], "exclude_tag_ids": [flagged]}
        self._run("freeze by tags", self._post("versions", **chosen))
        gone = self._run("freeze, then deleted", self._post("versions"))["result"]["version_id"]
        ok(api.delete(f"{api.dataset}/versions/{gone}"))
        self.pairs["deleted"] = ok(self._post("examples", anchor="The newest", positive="p"))
        self._delete(self.pairs["deleted"])

    def _spans(self):
        api = self._api
        asked = [{"role": "user", "content": "Wie spät ist es?"}]
        for span_id, kind in [("answer", "chat_completion"), ("logged", "deployment")]:
            span = {"trace_id": "chat", "span_id": span_id, "kind": kind, "name": span_id}
            span |= {"input": asked, "output": "Noon.", "attributes": {"user.id": "user-7"}}
            ok(api.post("/api/v1/spans", json=span))
        ok(api.post("/api/v1/spans", json={"trace_id": "gone", "span_id": "s", "kind": "other"}))
        ok(api.delete("/api/v1/traces/gone"))
        retriever = {
            "openinference.span.kind": "RETRIEVER",
            "input.value": "refunds",
            "retrieval.documents.0.document.content": "Within 30 days.",
        }
        chat = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "small",
            "gen_ai.input.messages": '[{"role":"user","parts":[{"type":"text","content":"Hi"}]}]',
            "output.value": "Hello",
            "session.id": "session-1",
        }
        spans = [_otlp_span("a1" * 8, retriever), _otlp_span("b2" * 8, chat)]
        resource = {"attributes": _otlp_attributes({"feedline.project": "default"})}
        sent = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
        ok(api.post("/v1/traces", json=sent))
        unread = {  # by 0.1.0, so what it shows of this span is meant to change
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.prompt.messages": '[{"role":"user","content":"Q"}]',
            "ai.response.text": "A",
            "ai.telemetry.metadata.userId": "user-9",
        }
        sent = {"resourceSpans": [{"scopeSpans": [{"spans": [_otlp_span("c3" * 8, unread)]}]}]}
        ok(self._release.client("vercel").post("/v1/traces", json=sent))

    def _annotations(self):
        api, path = self._api, "/v2/traces/chat/spans/answer/annotation"
        define(api)
        output = {"name": "judge", "output_type": "boolean", "value": False, "explanation": "Off."}
        judged = ok(api.post("/api/v1/traces/chat/spans/answer/evaluations", json=output))
        values = {"rating": 2.5, "verdict": "bad", "defects": ["wrong", "rude"], "note": "Zu kurz"}
        entries = [{"key": key, "value": value} for key, value in values.items()]
        entries += [{"key": "answer", "value": "Es ist zwölf Uhr."}]
        entries += [{"parent_annotation_id": judged["id"], "value": True, "explanation": "Fine."}]
        by = {"metadata": {"identity_id": "reviewer-1"}}
        self._run("annotating", api.post(path, json={"annotations": entries, **by}))
        self._run("removing", api.request("DELETE", path, json={"keys": ["verdict"], **by}))
        from_app = [
            annotation("helpful", True, identity_id="user-7", occurred_at="2020-02-29T12:00:00Z"),
            annotation("rating", 5, "late", "span", identity_id="user-8"),
            annotation("rating", 99),
        ]
        as_app = {"Authorization": f"Bearer {self.keys['feedback']}"}
        self._run("annotations", api.post(BATCHES, json={"items": from_app}, headers=as_app))

    def _other_places(self):
        api = self._api
        path = self.datasets["archived"] = api.new_dataset("archived")
        self._run("before archiving", api.send_file(lines(numbered(2, "old")), path))
        ok(api.post(f"{path}/archive"))
        project = ok(api.post("/api/v1/projects", json={"slug": "empty"}))
        self.datasets["empty"] = (
            f"/api/v1/projects/acme/empty/datasets/{project['default_dataset_id']}"
        )
        for path in self.datasets.values():
            ok(api.get(f"{path}/search?q=index", headers={"Prefer": "wait=0"}))
        self._release.ask("drain")


def _otlp_attributes(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def _otlp_span(span_id, attributes):
    times = {"startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001500000000"}
    ids = {"traceId": OTLP_TRACE, "spanId": span_id, "name": "step"}
    return ids | times | {"attributes": _otlp_attributes(attributes)}
