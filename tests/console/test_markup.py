"""Whatever users write is shown as text."""

from playwright.sync_api import expect

from tests.console.browser import dataset_page
from tests.support.api import ok

MARKUP = "a\"'><img class=x src=x onerror=alert(1)><script>alert(2)"


def expect_text(tab, within=None):
    expect(within or tab.main).to_contain_text(MARKUP)
    expect(tab.locator(".x, body script")).to_have_count(0)


def test_in_pairs_tags_file_names_searches_and_versions(tab, api):
    ok(api.put(api.dataset, json={"name": MARKUP}))
    content = f"anchor\tpositive\t{MARKUP}\n{MARKUP}\t{MARKUP}\t\n\t{MARKUP}\t\n"
    options = {"filename": f"{MARKUP}.tsv", "tag": MARKUP}
    job = api.succeeded(api.send_file(content, **options))
    named = {"filename": options["filename"]}
    upload = ok(api.post(f"{api.project}/uploads", content=content, params=named))
    event = {"event_id": MARKUP, "query": MARKUP, "results": [{"rank": 1, "text": MARKUP}]}
    ok(api.post(f"{api.dataset}/retrieval-events", json=event | {"model": MARKUP}))
    api.succeeded(api.post(f"{api.dataset}/audits", json={}))
    frozen = {"name": MARKUP, "tag_ids": [api.tags()[MARKUP]["id"]]}
    version = api.succeeded(api.post(f"{api.dataset}/versions", json=frozen))["result"]

    for path in (
        "/",
        "/jobs",
        f"/jobs/{job['id']}",
        dataset_page(api, "imports"),
        dataset_page(api, f"imports?upload={upload['id']}"),
        dataset_page(api, "reviews"),
        dataset_page(api, "playground?q=onerror"),
        dataset_page(api, "audit"),
        dataset_page(api, f"versions?version={version['version_id']}"),
        dataset_page(api),
    ):
        expect_text(tab.open(path), tab.locator("#page"))
    expect_text(tab, tab.get_by_role("heading", level=1))
    assert MARKUP in tab.title()
    tab.button("Tags").click()
    expect_text(tab, tab.dialog)


def test_in_spans_definitions_and_annotations(tab, api):
    definition = {"key": "k", "title": MARKUP, "type": "single_select", "options": [MARKUP]}
    ok(api.post("/api/v1/annotation-definitions", json=definition))
    span = {"trace_id": "t", "span_id": "s", "kind": "deployment", "attributes": {MARKUP: MARKUP}}
    said = {"name": MARKUP, "input": [{"role": MARKUP, "content": MARKUP}], "output": MARKUP}
    ok(api.post("/api/v1/spans", json=span | said))
    verdict = {"value": MARKUP, "explanation": MARKUP}
    evaluation = {"name": MARKUP, "output_type": "string", **verdict}
    parent = ok(api.post("/api/v1/traces/t/spans/s/evaluations", json=evaluation))["id"]
    entries = [{"key": "k", "value": MARKUP}, {"parent_annotation_id": parent, **verdict}]
    sent = {"annotations": entries, "metadata": {"identity_id": MARKUP}}
    api.succeeded(api.post("/v2/traces/t/spans/s/annotation", json=sent))

    for path in ("/definitions", "/traces", "/logs", "/traces/span?trace_id=t&span_id=s"):
        expect_text(tab.open(path))
    tab.button("Correct").click()
    expect_text(tab, tab.dialog)
    expect_text(tab.open("/annotations"), tab.region("Evaluators overruled"))
