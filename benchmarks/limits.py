"""Memory and time at the limits: each request by itself, then eight of it at once."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import timed
from tests.support import rude
from tests.support.api import ok
from tests.support.stack import peak_bytes


def measure(bench):
    """It has its own sizes, and ignores `--rows`."""
    for name, (path, body) in rude.huge_requests().items():
        _measure_request(bench, name, path, body)
    with bench.stack() as stack:
        api = stack.client()
        _record(bench, stack, "Importing 100 of the largest pairs", lambda: _import(api))
        _at_once(
            bench, stack, "A page of them", lambda: api.get(f"{api.dataset}/examples?limit=100")
        )
        for _ in range(5):
            ok(api.post(rude.SPANS, content=rude.span_of(rude.small_objects(99_000))))
            ok(api.post(rude.SPANS, content=rude.span_of(b'"' + b"a" * 15_000_000 + b'"')))
        _at_once(bench, stack, "A page of the largest spans", lambda: api.get(rude.SPANS))
        for job in ("audits", "versions"):
            path = f"{api.dataset}/{job}"
            _record(
                bench, stack, f"POST {job}", lambda path=path: api.succeeded(api.post(path), 600)
            )


def _measure_request(bench, name, path, body):
    with bench.stack() as stack:
        api = stack.client()
        _at_once(bench, stack, name[0].upper() + name[1:], lambda: api.post(path, content=body))
        if jobs := api.everything("/api/v1/jobs"):
            _record(bench, stack, "  its jobs", lambda: [api.ended(job, 600) for job in jobs])


def _import(api):
    api.succeeded(api.send_file(rude.largest_pairs(100)))


def _at_once(bench, stack, name, request):
    with timed() as timing:
        status = request().status_code
    bench.record(f"{name}: {status}", timing.seconds, "s", peak_mb=_peak_mb(stack))
    with ThreadPoolExecutor(8) as clients:
        _record(
            bench, stack, "  eight at once", lambda: [*clients.map(lambda _: request(), range(8))]
        )


def _record(bench, stack, name, work):
    with timed() as timing:
        work()
    bench.record(name, timing.seconds, "s", peak_mb=_peak_mb(stack))


def _peak_mb(stack):
    return max(map(peak_bytes, stack.family())) / 1e6
