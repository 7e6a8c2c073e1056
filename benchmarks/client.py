"""The Python client's `annotate`: what it costs its caller, and its rate beside raw batches."""

import time

from benchmarks.annotations import MOST_SPANS, items, measure_way, wait_until_readable, with_spans
from benchmarks.harness import timed
from benchmarks.spans import span_ids
from feedline import Client

FLUSH_EVERY = 50_000  # half of the buffer, which a loop like this would otherwise overrun


def measure(bench):
    raw = measure_way(bench, "8 clients, batches of 1,000")
    ids, errors, calls = span_ids(min(bench.rows, MOST_SPANS)), [], []
    writes = list(items(ids, 0, bench.rows))
    with bench.stack() as stack:
        api = with_spans(stack, ids)
        client = Client(stack.url, api.key, on_error=errors.append, trust_env=False)
        with client, timed(stack) as timing:
            for number, write in enumerate(writes, 1):
                start = time.perf_counter()
                client.annotate(**write)
                calls.append(time.perf_counter() - start)
                if number % FLUSH_EVERY == 0:
                    client.flush()
            client.flush()
            wait_until_readable(api, bench.rows)
    assert not errors, errors[0]
    bench.rate("One client's annotate", bench.rows, timing, "annotations", **{"raw batches": raw})
    bench.record("A call, mean", sum(calls) / len(calls) * 1e6, "µs")
    bench.record("A call, p99", sorted(calls)[len(calls) * 99 // 100] * 1e6, "µs")
