"""Syncing a source with 1% changed, beside importing the same rows, and the space it takes."""

import random

from sqlalchemy import text

from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file, into_empty

SYNCS = 10


def measure(bench):
    rows, revisions, rng = bench.rows, {}, random.Random(1)
    pairs = list(generator.pairs(rows))

    def write():
        revised = (
            (a, p + revisions.get(n, ""), negative) for n, (a, p, negative) in enumerate(pairs)
        )
        return generator.write_csv(bench.folder / "source.csv", revised)

    plain = bench.rate("plain import", rows, into_empty(bench, write(), rows))
    with bench.stack() as stack:
        api = stack.client()
        with timed(stack) as timing:
            assert import_file(api, write(), source="bench")["counts"]["created"] == rows
        bench.rate("first sync", rows, timing, plain=plain)
        before, timings = _database_bytes(stack), []
        for number in range(SYNCS):
            changed = rng.sample(range(rows), rows // 100)
            revisions |= dict.fromkeys(changed, f" Revision {number}.")
            path = write()
            with timed(stack) as timing:
                counts = import_file(api, path, source="bench")["counts"]
            assert counts["created"] == counts["removed"] == len(changed), counts
            timings.append(timing)
        median = sorted(timings, key=lambda timing: timing.seconds)[SYNCS // 2]
        bench.rate("sync with 1% changed", rows, median, plain=plain)
        growth = _database_bytes(stack) / before - 1
        bench.record(f"growth of the database in {SYNCS} syncs", 100 * growth, "%")


def _database_bytes(stack):
    """Free pages and dead rows count."""
    sizes = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with stack.db.read() as session:
        return session.scalar(text(sizes[stack.db.engine.name]))
