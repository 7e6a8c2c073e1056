"""Imports of other shapes of data, each beside the floor for its own file."""

import random

from benchmarks import floor, generator
from benchmarks.imports import into_empty

SHAPES = {
    "short texts": {"passage_chars": 30},
    "20 KB passages, a 30th of the rows": {"passage_chars": 20_000},
    "CJK": {"cjk": True},
    "90% duplicates": {"duplicates": 0.9},
    "50% rejects": {"rejects": 0.5},
}


def measure(bench):
    path = bench.folder / "pairs.csv"
    for name, shape in SHAPES.items():
        rows = bench.rows // 30 if name.startswith("20 KB") else bench.rows
        generator.write_csv(path, generator.pairs(rows, **shape))
        least = rows / floor.load(bench, path).seconds
        bench.rate(name, rows, into_empty(bench, path, rows), floor=least)

    rng, names = random.Random(1), [f"topic {number}" for number in range(50)]
    rows = ((*pair, ",".join(rng.sample(names, 4))) for pair in generator.pairs(bench.rows))
    generator.write_csv(path, rows, (*generator.COLUMNS, "tags"))
    timing = into_empty(bench, path, bench.rows, tags_column="tags")
    bench.rate("5 tags a row, of 51", bench.rows, timing)
