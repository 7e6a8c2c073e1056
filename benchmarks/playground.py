"""Full-text search: building the index, answering from it, and following a change.

`python -m benchmarks.playground FILE` compares its ranking with bm25s's on a file of pairs.
"""

import random
import statistics
import sys
from itertools import count
from pathlib import Path

from benchmarks.generator import pairs, write_csv
from benchmarks.harness import open_bench, timed
from tests.support.api import ok
from tests.support.searching import hit_rates, search

QUERIES = 100


def measure(bench):
    with bench.stack() as stack:
        api = stack.client()
        path = write_csv(bench.folder / "pairs.csv", pairs(bench.rows))
        with path.open("rb") as file, timed() as importing:
            api.succeeded(api.send_file(file), seconds=3600)
        imported = {"their import": bench.rows / importing.seconds}
        with timed(stack) as timing:
            _catch_up(api)
        bench.rate("Building the index", bench.rows, timing, "pairs", **imported)
        stored = sum(file.stat().st_size for file in stack.runtime.storage.folder.glob("search/*"))
        bench.record("Its size", stored / 1e6, "MB")
        for name, queries in _queries(bench.rows).items():
            _time_searches(bench, api, name, queries)
        numbers = count()
        bench.latency("Saving a pair and finding it", lambda: _save(api, next(numbers)), times=5)


def compare_ranking(file):
    for database in "sqlite", "postgresql":
        print(f"\n{file.name}: {database}")
        with open_bench(database, 0) as bench, bench.stack() as stack:
            api = stack.client()
            api.succeeded(api.send_file(file.read_bytes()))
            for name, rate in hit_rates(api).items():
                bench.record(f"Own positive in the top 5: {name}", 100 * rate, "%")


def _catch_up(api):
    while (index := search(api, "a")["index"])["behind"]:
        assert not index["error"], index


def _queries(rows):
    """Cut from the passages, so that words are as common in queries as in them."""
    texts = [positive for _, positive, _ in pairs(min(rows, 5000))]
    chosen = [text.split() for text in random.Random(1).choices(texts, k=QUERIES)]
    commonest = statistics.mode(word for words in chosen for word in words)
    return {
        "the commonest word": [commonest] * QUERIES,
        "3 words": [" ".join(words[1:4]) for words in chosen],
        "10 words": [" ".join(words[1:11]) for words in chosen],
        "a whole passage": [" ".join(words) for words in chosen],
    }


def _time_searches(bench, api, name, queries):
    samples = []
    for query in queries:
        with timed() as timing:
            answer = search(api, query, wait=0)
        assert answer["data"] and not answer["index"]["behind"], query
        samples.append(timing.seconds * 1000)
    bench.record(f"Search for {name}, median", statistics.median(samples), "ms")
    bench.record(f"Search for {name}, slowest of {len(samples)}", max(samples), "ms")


def _save(api, number):
    text = f"novelty{number}"
    ok(api.post(f"{api.dataset}/examples", json={"anchor": "q", "positive": text}), 201)
    assert [hit["text"] for hit in search(api, text)["data"]] == [text]


if __name__ == "__main__":
    compare_ranking(Path(sys.argv[1]))
