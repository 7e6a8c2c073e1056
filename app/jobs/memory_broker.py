"""Kombu's broker in memory, made fit for Celery's event loop.

Without that loop, Celery's children wait for work under one shared lock. A child that is killed
while idle takes the lock with it, and the worker never runs a job again.
"""

from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.transport import memory

POLL_SECONDS = 0.01


class Transport(memory.Transport):
    implements = memory.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(POLL_SECONDS, self._deliver_all)

    def _deliver_all(self) -> None:
        assert self.cycle is not None
        with suppress(Empty):
            while True:
                self.cycle.get(self._deliver)  # type: ignore[no-untyped-call]
