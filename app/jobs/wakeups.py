"""Celery messages. Each only says "look at the table", so losing or repeating one is harmless."""

import queue as queues
import threading
import time
from contextlib import suppress
from functools import cached_property
from queue import Empty
from typing import Any

import structlog
from celery import Celery
from kombu.transport import memory

from app.core.settings import Settings
from app.jobs.broker import redis_url
from app.jobs.models import Queue

WAKE_TASK = "feedline.wake"
MERGE_SECONDS = 0.02

log = structlog.get_logger()


def celery_app(settings: Settings) -> Celery:
    celery = Celery("feedline", set_as_current=False, fixups=[])
    celery.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,  # on a busy host a child can need more than the default 4 s
        worker_lost_wait=0.1,  # a dead child's slot counts as taken for this long; 10 s by default
    )
    if settings.redis_url:
        celery.conf.update(
            broker_url=redis_url(settings),
            broker_transport_options={
                "global_keyprefix": "feedline:",
                "socket_timeout": 5,  # the default is to wait for ever
                "socket_connect_timeout": 2,
            },
            worker_disable_prefetch=True,  # or one busy worker takes every message
        )
    else:
        celery.conf.update(
            broker_url="memory://localhost",
            broker_transport="app.jobs.wakeups:MemoryTransport",
            worker_prefetch_multiplier=0,  # any limit stalls this transport for seconds
        )
    return celery


class Publisher:
    """For one thread."""

    def __init__(self, celery: Celery) -> None:
        self._celery = celery
        self._connection = celery.connection_for_write()
        self._away = False

    def top_up(self, queue: Queue, wanted: int) -> None:
        """See that `wanted` wake-ups are waiting. A broker that is away is not an error."""
        try:
            self._connection.ensure_connection(max_retries=0)
            waiting = self._connection.default_channel.queue_declare(queue.value).message_count
            for _ in range(wanted - waiting):
                self._celery.send_task(WAKE_TASK, queue=queue.value, connection=self._connection)
            self._away = False
        except Exception as error:
            if not self._away:
                log.warning("broker away; jobs stay queued until it is back", cause=str(error))
            self._away = True
            self._connection.collect()
            self._connection = self._celery.connection_for_write()


class Waker:
    """Publishes for an API process from a thread of its own, so no request waits for the broker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def wake(self, queue: Queue) -> None:
        if self._settings.redis_url:  # a broker in the worker's memory hears only from its relay
            self._wanted.put(queue)

    @cached_property
    def _wanted(self) -> queues.SimpleQueue[Queue]:
        """Made on first use, because a thread does not survive gunicorn's fork."""
        wanted: queues.SimpleQueue[Queue] = queues.SimpleQueue()
        threading.Thread(target=self._publish, args=[wanted], daemon=True).start()
        return wanted

    def _publish(self, wanted: queues.SimpleQueue[Queue]) -> None:
        publisher = Publisher(celery_app(self._settings))
        while True:
            for queue in {wanted.get(), *(wanted.get() for _ in range(wanted.qsize()))}:
                publisher.top_up(queue, 1)
            time.sleep(MERGE_SECONDS)


POLL_SECONDS = 0.01


class MemoryTransport(memory.Transport):
    """Kombu's broker in memory, made fit for Celery's event loop.

    Without that loop, Celery's children wait for work under one shared lock. A child that is killed
    while idle takes the lock with it, and the worker never runs a job again.
    """

    implements = memory.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(POLL_SECONDS, self._deliver_all)

    def _deliver_all(self) -> None:
        assert self.cycle is not None
        with suppress(Empty):
            while True:
                self.cycle.get(self._deliver)  # type: ignore[no-untyped-call]
