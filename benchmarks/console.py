"""How soon each console page is ready in Chromium, beside the same page at 1,000 rows."""

import statistics

import orjson

from benchmarks.generator import pairs, write_csv
from benchmarks.spans import PROTOBUF, exports, post_all, span_ids
from tests.console.browser import Tab, chromium, dataset_page
from tests.support.api import ok
from tests.support.feedback import BATCHES, DEFINITIONS, as_lines
from tests.support.servers import eventually

BASELINE_ROWS = 1000
JSON_LINES = {"Content-Type": "application/x-ndjson"}
KEYS = [f"score_{number}" for number in range(10)]
LOADS = 7
PATIENCE_SECONDS = 1800
READY_MS = "() => performance.getEntriesByName('ready')[0]?.startTime"


def measure(bench):
    with bench.stack() as small, bench.stack() as large:
        sites = [_filled(small, BASELINE_ROWS), _filled(large, bench.rows)]
        with chromium() as browser:
            tabs = [
                (Tab(browser, stack.url).sign_in(api.key), pages)
                for stack, (api, pages) in zip((small, large), sites, strict=True)
            ]
            for name in sites[0][1]:
                # In turns, so that both sizes meet the same noise. The first load fills the caches.
                loads = [[_load(tab, pages[name]) for tab, pages in tabs] for _ in range(LOADS + 1)]
                baseline, measured = map(statistics.median, zip(*loads[1:], strict=True))
                bench.record(name, measured, "ms", {"at 1,000 rows": measured / baseline})
            assert not [fault for tab, _ in tabs for fault in tab.faults]


def _load(tab, path):
    """From the start of navigation until the page has its data. Charts may come later."""
    tab.goto(path)
    milliseconds = tab.wait_for_function(READY_MS).json_value()
    tab.wait_for_selector("[aria-busy=true]", state="detached")
    tab.goto("about:blank")  # a live page would keep polling beside the next one
    return milliseconds


def _filled(stack, rows):
    """A client, and the address of each page. There are `rows` pairs and as many annotations."""
    api = stack.client()
    pages = _with_pairs(stack, api, rows) | _with_annotations(api, rows)
    return api, pages


def _with_pairs(stack, api, rows):
    def run(path, **request):
        return api.succeeded(api.post(f"{api.dataset}/{path}", **request), PATIENCE_SECONDS)

    with write_csv(stack.folder / "pairs.csv", pairs(rows)).open("rb") as file:
        job = run("imports", content=file, params={"tag": "all"})
    events = (
        {"event_id": str(number), "query": query, "results": [{"rank": 1, "text": text}]}
        for number, (query, text, _) in enumerate(pairs(rows // 10, seed=2))
    )
    run("retrieval-events", content=as_lines(events), headers=JSON_LINES)
    run("audits", json={})
    version = run("versions", json={})["result"]["version_id"]
    search = {"url": f"{api.dataset}/search?q=a", "headers": {"Prefer": "wait=30"}}
    eventually(lambda: not ok(api.get(**search))["index"]["behind"], PATIENCE_SECONDS)
    return {
        "Datasets": "/",
        "Pairs": dataset_page(api),
        "Pairs of a tag": f"{dataset_page(api)}?tag_id={api.tags()['all']['id']}",
        "Pairs of an import": f"{dataset_page(api)}?import_id={job['id']}",
        "Import": dataset_page(api, f"imports?job={job['id']}"),
        "Search review": dataset_page(api, "reviews"),
        "Playground": dataset_page(api, "playground"),
        "Audit": dataset_page(api, "audit"),
        "Versions": dataset_page(api, "versions"),
        "A version's pairs": dataset_page(api, f"versions?version={version}"),
        "Jobs": "/jobs",
    }


def _with_annotations(api, rows):
    for key in KEYS:
        scale = {"key": key, "title": key, "type": "range", "min": 1, "max": 5}
        ok(api.post(DEFINITIONS, json=scale))
    log = orjson.dumps({"kind": "deployment", "input": "Hello", "output": "Hi"})
    post_all(api, [("/api/v1/spans", log)] * max(rows // 100, 100))
    ids = span_ids(rows // len(KEYS))
    post_all(api, exports(ids), PROTOBUF)
    items = (
        {"trace_id": trace_id, "span_id": span_id, "key": key, "value": number % 5 + 1}
        for number, (trace_id, span_id) in enumerate(ids)
        for key in KEYS
    )
    api.succeeded(api.post(BATCHES, content=as_lines(items), headers=JSON_LINES), PATIENCE_SECONDS)
    return {
        "Traces": "/traces",
        "A span": "/traces/span?trace_id={}&span_id={}".format(*ids[0]),
        "Logs": "/logs",
        "Annotations": "/annotations",
        "Annotations of a key": f"/annotations?key={KEYS[0]}",
        "Definitions": "/definitions",
    }
