"""Counters and histograms of the whole install.

Workers serve no HTTP, and a load balancer hides which API answers a scrape. So each process counts
in `REGISTRY` and adds its share to a table every few seconds, and any API can show the sums.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import orjson
from prometheus_client import CollectorRegistry, Metric
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.core.models import Total
from app.core.runtime import Runtime
from app.db.dialect import upsert
from app.db.engine import Database

REGISTRY = CollectorRegistry()

_KEY = ["name", "labels"]
_SUFFIXES = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
_saved: dict[tuple[str, str], float] = {}
_saving = threading.Lock()


def keep_saving(runtime: Runtime) -> None:
    """From a thread, which the first call starts. Not for a process that will fork."""
    _start_thread(runtime, os.getpid())


def save(db: Database) -> None:
    """What cannot be saved now is saved with the next share."""
    with _saving, suppress(SQLAlchemyError, OSError):
        counted = _counted()
        shares = [
            {"name": key[0], "labels": key[1], "value": value - _saved.get(key, 0)}
            for key, value in sorted(counted.items())  # in one order, so that none deadlock
            if value != _saved.get(key)
        ]
        if shares:
            with db.write() as session:
                add = upsert(session, Total).values(shares)
                more = {"value": Total.value + add.excluded.value}
                session.execute(add.on_conflict_do_update(index_elements=_KEY, set_=more))
            _saved.update(counted)


def read(session: Session) -> Iterator[Metric]:
    stored = defaultdict(list)
    for total in session.scalars(select(Total)):
        stored[total.name].append((orjson.loads(total.labels), total.value))
    for own in REGISTRY.collect():
        family = Metric(own.name, own.documentation, own.type)
        for name in (own.name + suffix for suffix in _SUFFIXES[own.type]):
            for labels, value in stored[name]:
                family.add_sample(name, labels, value)
        family.samples.sort(key=lambda sample: _series_then_bound(sample.labels))
        yield family


def _series_then_bound(labels: dict[str, str]) -> tuple[list[str], float]:
    return [value for name, value in labels.items() if name != "le"], float(labels.get("le", "inf"))


def _counted() -> dict[tuple[str, str], float]:
    return {
        (sample.name, orjson.dumps(sample.labels).decode()): sample.value
        for family in REGISTRY.collect()
        for sample in family.samples
        if not sample.name.endswith("_created")
    }


@cache
def _start_thread(runtime: Runtime, _pid: int) -> None:
    def loop() -> None:
        while True:
            time.sleep(runtime.settings.lease_seconds / 4)
            save(runtime.db)

    threading.Thread(target=loop, name="metrics", daemon=True).start()


# What a child inherits is its parent's to save.
os.register_at_fork(after_in_child=lambda: _saved.update(_counted()))
