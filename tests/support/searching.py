"""Short cuts for the tests of full-text search."""

from statistics import fmean

import bm25s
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


def hit_rates(api, top=5):
    """How often a pair's anchor finds its positive: by Feedline, and by bm25s's defaults."""
    pairs = api.pairs()
    anchors = [pair["anchor"] for pair in pairs]
    passages = sorted({pair[role] for pair in pairs for role in ("positive", "negative")} - {None})
    reference = bm25s.BM25(corpus=passages)
    reference.index(bm25s.tokenize(passages, show_progress=False), show_progress=False)
    queries = bm25s.tokenize(anchors, show_progress=False)
    rankings = {
        "Feedline": [found(api, anchor, limit=top) for anchor in anchors],
        "bm25s": reference.retrieve(queries, k=top, show_progress=False).documents,
    }
    return {
        name: fmean(pair["positive"] in best for pair, best in zip(pairs, ranking, strict=True))
        for name, ranking in rankings.items()
    }
