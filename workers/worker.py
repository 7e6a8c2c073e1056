"""A Celery worker for one queue: a pool of child processes, and the relay."""

import ctypes
import multiprocessing
import os
import signal
import warnings
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from celery.worker import state

from app.core.runtime import Runtime
from app.core.settings import Settings
from app.jobs.models import Queue
from app.jobs.wakeups import WAKE_TASK, Publisher, celery_app
from tasks.registry import load_handlers
from workers.relay import Relay
from workers.runner import Runner


def run_worker(settings: Settings, queue: Queue) -> None:
    load_handlers()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery tells of its shutdown on standard output
    runtime, celery = Runtime(settings), celery_app(settings)
    slots = settings.bulk_slots if queue == Queue.BULK else settings.feedback_slots

    # Shared before the fork, because Celery tells its children nothing of a shutdown.
    stopping = multiprocessing.RawValue(ctypes.c_bool)
    signals.worker_shutting_down.connect(lambda **_: setattr(stopping, "value", True), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # a receiver keeps Celery's away

    runner = Runner(runtime, queue, lambda: bool(stopping.value))

    def wake() -> None:
        runner.drain()

    celery.task(wake, name=WAKE_TASK)
    relay = Relay(runtime, queue, Publisher(celery), lambda: slots - len(state.reserved_requests))

    # Celery would answer SIGHUP by running the whole command line again, inside this process.
    signals.worker_ready.connect(
        lambda **_: signal.signal(signal.SIGHUP, signal.SIG_IGN), weak=False
    )
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle, which is not used

    class RelayStep(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Pool",)

        def create(self, worker: Any) -> Relay:
            return relay

    celery.steps["worker"].add(RelayStep)
    worker = celery.Worker(
        hostname=f"{queue}@feedline",
        queues=[queue.value],
        pool="prefork",
        concurrency=slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)
