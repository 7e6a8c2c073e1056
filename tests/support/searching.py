"""Short cuts for the tests of full-text search."""

import orjson

from tests.support.api import ok


def load(api, *rows, dataset=None):
    """Import these anchors, positives and negatives."""
    names = "anchor", "positive", "negative"
    lines = (orjson.dumps(dict(zip(names, row, strict=True))) for row in rows)
    return api.succeeded(api.send_file(b"\n".join(lines), dataset))


def search(api, q, dataset=None, wait=30, **params):
    path, prefer = f"{dataset or api.dataset}/search", {"Prefer": f"wait={wait}"}
    return ok(api.get(path, params={"q": q, **params}, headers=prefer))


def found(api, q, dataset=None, **params):
    """The texts, from an index that has caught up."""
    answer = search(api, q, dataset, **params)
    assert not answer["index"]["behind"], answer["index"]
    return [hit["text"] for hit in answer["data"]]
