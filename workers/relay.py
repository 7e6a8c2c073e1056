"""A thread in every worker that turns due jobs into wake-ups. Any number of them may run."""

import os
import threading
import time
from collections.abc import Callable

import structlog

from app.core import metrics
from app.core.runtime import Runtime
from app.jobs import claims, worker_registry
from app.jobs.models import Queue
from app.jobs.wakeups import Publisher

# With Redis the API wakes workers itself, and the relay only makes up for lost messages.
LOOK_SECONDS_EMBEDDED = 0.025
LOOK_SECONDS_WITH_REDIS = 0.25
LOOK_SECONDS_IDLE = 0.1
IDLE_AFTER_SECONDS = 10

log = structlog.get_logger()


class Relay:
    def __init__(
        self,
        runtime: Runtime,
        queue: Queue,
        claimer: claims.Claimer,
        publisher: Publisher,
        free_slots: Callable[[], int],
    ) -> None:
        self._db, self._settings, self._queue = runtime.db, runtime.settings, queue
        self._claimer, self._publisher, self._free_slots = claimer, publisher, free_slots
        self._stopped = threading.Event()
        self._using_db = threading.Lock()
        self._next_announcement = self._next_requeue = 0.0

    def start(self) -> None:
        # Celery forks a new child whenever one dies, and a child must inherit no connection.
        release = self._using_db.release
        os.register_at_fork(before=self._let_go, after_in_parent=release, after_in_child=release)
        threading.Thread(target=self._loop, name="relay", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        with self._using_db, self._db.write() as session:
            worker_registry.withdraw(session)

    def _let_go(self) -> None:
        self._using_db.acquire()
        self._db.close()

    def _loop(self) -> None:
        pause = LOOK_SECONDS_WITH_REDIS if self._settings.redis_url else LOOK_SECONDS_EMBEDDED
        last_busy = time.monotonic()
        while not self._stopped.is_set():
            try:
                with self._using_db:
                    wanted = self._look()
                if wanted:
                    self._publisher.top_up(self._queue, wanted)
                    last_busy = time.monotonic()
                is_idle = time.monotonic() > last_busy + IDLE_AFTER_SECONDS
                self._stopped.wait(max(pause, LOOK_SECONDS_IDLE) if is_idle else pause)
            except Exception as error:
                log.warning("relay cannot reach the database", cause=str(error))
                self._stopped.wait(1)

    def _look(self) -> int:
        """Do what upkeep is due, and give the number of free slots that have a job waiting."""
        now, lease = time.monotonic(), self._settings.lease_seconds
        if now >= self._next_announcement:
            with self._db.write() as session:
                worker_registry.announce(session, self._queue, lease)
            metrics.save(self._db)
            self._next_announcement = now + lease / 4
        if now >= self._next_requeue:
            claims.requeue_expired(self._db)
            self._next_requeue = now + 0.5
        with self._db.read() as session:
            return self._claimer.count_due(session, max(self._free_slots(), 0))
