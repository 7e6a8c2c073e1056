import pytest

from tests.support.api import Api, ok, refused
from tests.support.curating import WAIT
from tests.upgrade.answers import differences
from tests.upgrade.backlog import ANNOTATIONS, CHANGED_PAIRS, IMPORT_ROWS
from tests.upgrade.history import BATCHES, FAQ_REQUEST, annotation


def test_every_route_shows_what_it_did(upgraded):
    if changes := upgraded.changes:
        pytest.fail("\n".join([f"{len(changes)} changes:", *changes[:30]]), pytrace=False)


def test_every_route_of_the_release_was_compared_on_some_data(upgraded):
    def has_data(answer):
        shown = answer.shown
        return answer.status == 200 and (
            shown.get("data", shown) if isinstance(shown, dict) else shown
        )

    compared = {answer.route for answer in upgraded.answers if has_data(answer)}
    assert upgraded.routes - compared == {"/readyz"}  # which was 503, with no worker


def test_the_comparison_allows_only_new_fields():
    old = {"data": [{"id": 1, "ok": True, "text": "a", "tags": [1]}]}
    assert list(differences(old, {"data": [old["data"][0] | {"new": 1}], "new": 2})) == []
    assert list(differences(old, {"data": [{"id": 2, "ok": 1, "tags": [1, 2]}]})) == [
        ".data[0].id was 1, and is 2",
        ".data[0].ok was True, and is 1",
        ".data[0].text is gone",
        ".data[0].tags had 1 entries, and has 2",
    ]


def test_unfinished_jobs_end_with_exact_counts(upgraded):
    api, backlog = upgraded.busy, upgraded.backlog
    for name in backlog.stopped:
        job = api.job(backlog.jobs[name].job)
        assert job["status"] == name.split()[0]
        ok(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    ended = {name: api.succeeded(unfinished.job) for name, unfinished in backlog.jobs.items()}

    for name, (_, counts, dataset, size) in backlog.jobs.items():
        assert {count: ended[name]["counts"][count] for count in counts} == counts, name
        assert len(api.rejects(ended[name])) == counts.get("rejected", 0), name
        if dataset:
            assert ok(api.get(dataset))["ready_count"] == size, name
    for name in ("half an import", "cancelled import", "failed import"):
        assert api.tags(backlog.jobs[name].dataset)[name]["count"] == IMPORT_ROWS
    changed = backlog.jobs["half a bulk change"].dataset
    assert api.tags(changed)["changed"]["count"] == CHANGED_PAIRS
    summary = ok(api.get("/api/v1/annotations/summary"))["keys"]
    annotations = {key["key"]: key["count"] for key in summary if key["count"]}
    assert annotations == {"note": ANNOTATIONS + 1, "rating": 1, "helpful": 2}
    indexed = backlog.jobs["queued import of an upload"].dataset
    found = ok(api.get(f"{indexed}/search?q=uno", headers=WAIT))
    assert [hit["text"] for hit in found["data"]] == ["Uno"]


def test_keys_keep_their_scopes(upgraded):
    def statuses(key):
        with Api(upgraded.stack.url, "acme", key) as api:
            reading, writing = api.get("/api/v1/projects"), api.post("/api/v1/projects", json={})
        return reading.status_code, writing.status_code

    assert {scope: statuses(key) for scope, key in upgraded.history.keys.items()} == {
        "write": (200, 400),
        "read": (200, 403),
        "feedback": (403, 403),
        "revoked": (401, 401),
    }


def test_an_idempotency_key_still_gives_its_job(upgraded):
    api, imports = upgraded.api, f"{upgraded.history.datasets['default']}/imports"
    assert ok(api.post(imports, **FAQ_REQUEST))["id"] == upgraded.history.jobs["faq"]["id"]
    other = FAQ_REQUEST | {"content": b"anchor,positive\nq,a\n"}
    assert refused(api.post(imports, **other)) == (409, "idempotency_conflict")


def test_old_pairs_and_promotions_are_still_known_again(upgraded):
    api, dataset = upgraded.api, upgraded.history.datasets["default"]
    file = "anchor,positive,negative\nAção é grátis? 🙂,Sim.,Não.\nEdit me,After,\n"
    counts = api.succeeded(api.send_file(file, dataset))["counts"]
    assert (counts["created"], counts["duplicates"]) == (0, 2)
    again = api.succeeded(api.post(f"{dataset}/retrieval-events/promoted/promote"))
    assert again["result"]["replayed"]


def test_an_old_upload_imports_under_ids_that_were_never_used(upgraded):
    api, history = upgraded.api, upgraded.history
    dataset = api.new_dataset("after the upgrade")
    api.succeeded(api.send_file(b"", dataset, upload_id=history.upload["id"]))
    [pair] = api.pairs(dataset)
    assert pair["anchor"] == "Uploaded"
    assert pair["id"] > history.pairs["deleted"]["id"]


def test_an_old_index_takes_new_texts(upgraded):
    api, dataset = upgraded.api, upgraded.history.datasets["default"]
    ok(api.post(f"{dataset}/examples", json={"anchor": "q", "positive": "Worldwide, by airship."}))
    found = ok(api.get(f"{dataset}/search?q=worldwide", headers=WAIT))["data"]
    assert {hit["text"] for hit in found} == {"We ship worldwide.", "Worldwide, by airship."}


def test_a_removal_still_beats_an_earlier_value(upgraded):
    api, earlier = upgraded.api, "2020-01-01T00:00:00Z"
    late = annotation("verdict", "good", identity_id="reviewer-1", occurred_at=earlier)
    api.succeeded(api.post(BATCHES, json={"items": [late]}))
    assert api.everything("/api/v1/annotations", key="verdict") == []


def test_a_pending_annotation_still_meets_its_span(upgraded):
    api = upgraded.api
    ok(api.post("/api/v1/spans", json={"trace_id": "late", "span_id": "span", "kind": "other"}))
    [shown] = ok(api.get("/api/v1/traces/late/spans/span"))["annotations"]
    assert (shown["identity_id"], shown["value"]) == ("user-8", 5)
    assert api.everything("/api/v1/annotations", pending=True) == []
