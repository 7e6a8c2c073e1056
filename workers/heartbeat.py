"""Keeps a lease while its job is making progress."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog

from app.core.runtime import Runtime
from app.jobs import claims
from app.jobs.models import Job

log = structlog.get_logger()


@contextmanager
def heartbeat(
    runtime: Runtime, jobs: Sequence[Job], last_active: Callable[[], float]
) -> Iterator[None]:
    settings, ended = runtime.settings, threading.Event()

    def beat() -> None:
        while not ended.wait(settings.lease_seconds / 4):
            if time.monotonic() - last_active() > settings.stall_seconds:
                log.error("job stalled; ending its process", job_id=jobs[0].id)
                os._exit(1)  # nothing else frees the slot; Celery starts another child
            try:
                with runtime.db.write() as session:
                    claims.renew(session, jobs, settings.lease_seconds)
            except Exception as error:
                log.warning("lease not renewed", job_id=jobs[0].id, cause=str(error))

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
