"""Pages, lists and literal search, each beside the same in an install of 1,000 pairs; bulk jobs."""

from dataclasses import dataclass
from statistics import median

from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file
from tests.support.api import ok
from tests.support.curating import new_tag, save

SMALL = 1000
FEW = 50  # pairs in each of the rare kinds: two pages


@dataclass
class Read:
    path: str
    params: dict
    total: int | None = None  # the right `total_count`, worked out from the input


def measure(bench):
    with bench.stack() as small_stack, bench.stack() as stack:
        small, api = small_stack.client(), stack.client()
        baseline, reads = _fill(bench, small, SMALL), _fill(bench, api, bench.rows)
        for name, read in reads.items():
            turns = range(6 if "q" in read.params else 32)
            times = [(_time(small, baseline[name]), _time(api, read)) for _ in turns]
            few, many = map(median, zip(*times[1:], strict=True))
            bench.record(name, many, "ms", {f"{SMALL:,} pairs": many / few})
        _bulk_jobs(bench, stack, api)


def _time(api, read):
    with timed() as timing:
        answer = api.get(read.path, params=read.params)
    assert ok(answer).get("total_count") == read.total and ok(answer)["data"], read
    return timing.seconds * 1000


def _fill(bench, api, rows):
    """A large import with a rare tag spread through it, a small one, and some pairs by hand."""
    gap, big = rows // FEW, rows - 2 * FEW
    tagged = ((*row, "" if n % gap else "rare") for n, row in enumerate(generator.pairs(big)))
    path = generator.write_csv(bench.folder / "big.csv", tagged, (*generator.COLUMNS, "tags"))
    first = import_file(api, path, tags_column="tags")["id"]
    path = generator.write_csv(bench.folder / "few.csv", generator.pairs(FEW, seed=2))
    last = import_file(api, path)["id"]
    by_hand = [ok(save(api, *row[:2]), 201) for row in generator.pairs(FEW, seed=3)]
    common, rare = (api.tags()[name]["id"] for name in ("bench", "rare"))
    late, rares = by_hand[0]["id"] - 2 * FEW, len(range(0, big, gap))

    def page(total, **params):
        return Read(f"{api.dataset}/examples", params, total)

    reads = {
        "the first page": page(rows),
        "a late page": page(rows, cursor=late),
        "a common tag": page(big + FEW, tag_id=common),
        "a common tag, a late page": page(big + FEW, tag_id=common, cursor=late),
        "a rare tag": page(rares, tag_id=rare),
        "a common origin": page(big + FEW, origin="import"),
        "a rare origin": page(FEW, origin="manual"),
        "a large import": page(big, import_id=first),
        "a small import": page(FEW, import_id=last),
        "the dataset list": Read(f"{api.project}/datasets", {}),
        "the tag list": Read(f"{api.dataset}/tags", {}),
        "a common tag and a large import": page(big, tag_id=common, import_id=first),
        "a rare tag and a common origin": page(rares, tag_id=rare, origin="import"),
    }
    phrases = {"a phrase": by_hand[0]["positive"][100:120], "a common word": "ÇÃO "}
    return reads | {f"q, {name}": page(_count(q, big), q=q) for name, q in phrases.items()}


def _count(phrase, big):
    few = [*generator.pairs(FEW, seed=2), *(row[:2] for row in generator.pairs(FEW, seed=3))]
    rows = (row for part in (generator.pairs(big), few) for row in part)
    return sum(phrase.lower() in "\0".join(row).lower() for row in rows)


def _bulk_jobs(bench, stack, api):
    tag_ids = [new_tag(api, "bulk")]
    for action, count in {
        "add_tags": "changed",
        "remove_tags": "changed",
        "delete": "deleted",
    }.items():
        change = {"action": action, "all": True, "tag_ids": [] if action == "delete" else tag_ids}
        with timed(stack) as timing:
            job = api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=change), 3600)
        tagged = ok(api.get(f"{api.dataset}/examples", params={"tag_id": tag_ids[0]}))
        assert job["counts"][count] == bench.rows
        assert bool(tagged["data"]) == (action == "add_tags")
        bench.rate(f"bulk {action}", bench.rows, timing, "pairs")
    assert api.pairs() == []
