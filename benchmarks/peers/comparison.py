"""Each path on Feedline and on the peers. A peer's figure is that of its quickest way."""

import time
from operator import attrgetter

import orjson

from benchmarks import annotations, generator, imports, spans
from benchmarks.harness import timed
from benchmarks.peers.label_studio import LabelStudio
from benchmarks.peers.phoenix import Phoenix
from tests.support.api import ok

# Phoenix is given a part of the input, since all of it would take far too long.
PHOENIX_PAIRS = 5000
PHOENIX_SPANS = 4096
PHOENIX_ANNOTATIONS = 5000


def measure(bench):
    _pairs(bench)
    _feedback(bench)


def _pairs(bench):
    rows, few = bench.rows, min(bench.rows, PHOENIX_PAIRS)
    path = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(rows))
    part = generator.write_csv(bench.folder / "part.csv", generator.pairs(few))
    *_, (_, passage, _) = generator.pairs(rows // 2)
    phrase = passage[100:120]

    with Phoenix(bench) as peer:
        phoenix = bench.rate("import, Phoenix", few, peer.import_file(part, few))
    with LabelStudio(bench) as peer:
        as_json = peer.import_file(path, rows, as_json=True)
    with LabelStudio(bench) as peer:
        best = min(as_json, peer.import_file(path, rows, as_json=False), key=attrgetter("seconds"))
        studio = bench.rate("import, Label Studio", rows, best)
        page = bench.latency("a page, Label Studio", peer.page, 11)
        search = bench.latency("literal search, Label Studio", lambda: peer.search(phrase), 5)
        found = peer.search(phrase)["total"]
        peer.stop()
        bench.record("restart, Label Studio", restart := peer.start(), "s")

    timing = imports.median(lambda: imports.into_empty(bench, path, rows), 3)
    bench.rate("import", rows, timing, **{"Label Studio": studio, "Phoenix": phoenix})
    with bench.stack() as stack:
        api = stack.client()
        imports.import_file(api, path)

        def listed(**filters):
            return ok(api.get(f"{api.dataset}/examples", params=filters))

        assert listed(q=phrase)["total_count"] == found > 0
        bench.latency("a page", listed, **{"Label Studio": page})
        bench.latency("literal search", lambda: listed(q=phrase), 11, **{"Label Studio": search})
        stack.kill()
        start = time.perf_counter()
        stack.serve()
        seconds = time.perf_counter() - start
        bench.record("restart", seconds, "s", {"Label Studio": seconds / restart})


def _feedback(bench):
    ids = spans.span_ids(min(bench.rows, PHOENIX_SPANS))
    count = min(bench.rows, PHOENIX_ANNOTATIONS)
    with Phoenix(bench) as peer:
        bodies = spans.exports(ids)
        with timed() as timing:
            spans.post_all(peer, bodies, spans.PROTOBUF)
            peer.wait_for("spans", len(ids))
        traced = bench.rate("OTLP, Phoenix", len(ids), timing, "spans")
        rates, stored = {}, 0
        for size in (len(annotations.KEYS), annotations.BATCH_ITEMS):
            for mode, sync in {"durable": "true", "in memory": "false"}.items():
                bodies = _phoenix_annotations(ids, range(stored, stored := stored + count), size)
                with timed() as timing:
                    spans.post_all(peer, [(f"/v1/span_annotations?sync={sync}", b) for b in bodies])
                    peer.wait_for("span_annotations", stored)
                name = f"annotations, {size:,} a request, Phoenix {mode}"
                rates.setdefault(size, {})[mode] = bench.rate(name, count, timing, "annotations")

    with bench.stack() as stack:
        spans.measure_otlp(bench, stack, Phoenix=traced)
    for way, size in zip(annotations.WAYS, rates, strict=False):
        against = {f"Phoenix {mode}": rate for mode, rate in rates[size].items()}
        annotations.measure_way(bench, way, **against)


def _phoenix_annotations(ids, numbers, size):
    keys = annotations.KEYS
    entries = [
        {
            "span_id": ids[number // len(keys) % len(ids)][1],
            "name": keys[number % len(keys)],
            "annotator_kind": "HUMAN",
            "identifier": f"user-{number // len(keys)}",
            "result": {"score": number % 5 + 1},
        }
        for number in numbers
    ]
    return [orjson.dumps({"data": entries[at : at + size]}) for at in range(0, len(entries), size)]
