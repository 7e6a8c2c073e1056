"""What every benchmark works with. A benchmark is a module here that has `measure(bench)`."""

import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.servers import Postgres, Redis
from tests.support.stack import Stack


@dataclass
class Timing:
    seconds: float = 0.0
    peak_mb: float = 0.0  # the resident memory of Feedline's largest process


class Bench:
    def __init__(self, database, rows, folder, postgres=None, redis=None):
        self.database, self.rows, self.folder = database, rows, folder
        self.postgres, self.redis = postgres, redis
        self.figures = []

    @contextmanager
    def stack(self, **settings):
        """`feedline serve` on an empty database."""
        if self.postgres:
            settings["database_url"] = self.postgres.new_database()
            settings["redis_url"] = self.redis.new_database()
        with (
            tempfile.TemporaryDirectory(dir=self.folder) as folder,
            Stack(folder, **settings) as stack,
        ):
            yield stack.serve()
        if self.postgres:
            self.postgres.drop_database(settings["database_url"])

    def rate(self, name, amount, timing, unit="rows", **against):
        """Record and return a rate. Each of `against` is a rate from this run to compare it to."""
        rate = amount / timing.seconds
        ratios = {other: rate / value for other, value in against.items()}
        self.record(name, rate, f"{unit}/s", ratios, timing.peak_mb)
        return rate

    def latency(self, name, call, times=31, **against):
        """Record and return the median milliseconds of `call`, after one call to warm up."""
        samples = []
        for _ in range(times + 1):
            with timed() as timing:
                call()
            samples.append(timing.seconds * 1000)
        median = statistics.median(samples[1:])
        self.record(name, median, "ms", {other: median / value for other, value in against.items()})
        return median

    def record(self, name, value, unit, ratios=None, peak_mb=0):
        figure = {"name": name, "value": value, "unit": unit, "ratios": ratios, "peak_mb": peak_mb}
        self.figures.append(figure)
        notes = [f"{ratio:.2f}× {other}" for other, ratio in (ratios or {}).items()]
        notes += [f"peak {peak_mb:.0f} MB"] if peak_mb else []
        digits = 0 if value >= 100 or value == int(value) else 2
        print(f"  {name:<52}{value:>12,.{digits}f} {unit:<14}{', '.join(notes)}", flush=True)


@contextmanager
def open_bench(database, rows):
    with ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="feedline-bench-")))
        servers = [Postgres, Redis] if database == "postgresql" else []
        yield Bench(database, rows, folder, *(parts.enter_context(kind()) for kind in servers))


@contextmanager
def timed(stack=None):
    """Times the block and, given a stack, samples its memory."""
    timing, ended = Timing(), threading.Event()
    family = stack.family() if stack else []

    def sample():
        for process in family:
            with suppress(psutil.NoSuchProcess):
                timing.peak_mb = max(timing.peak_mb, process.memory_info().rss / 1e6)

    def watch():
        while not ended.wait(0.1):
            sample()

    if stack:
        threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        yield timing
    finally:
        timing.seconds = time.perf_counter() - start
        ended.set()
        sample()
