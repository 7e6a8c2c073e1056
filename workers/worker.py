"""A Celery worker for one queue: a pool of child processes, and the relay."""

import ctypes
import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from celery import bootsteps, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state

from app.core import metrics
from app.core.runtime import Runtime
from app.core.settings import Settings
from app.jobs.models import Queue
from app.jobs.wakeups import WAKE_TASK, Publisher, celery_app
from tasks.registry import load_handlers
from workers.relay import Relay
from workers.runner import Runner

# More than a chunk holds. Its objects form no cycles, so walking them would find nothing.
COLLECT_AFTER_OBJECTS = 50_000

_forking = threading.Lock()


def run_worker(settings: Settings, queue: Queue) -> None:
    load_handlers()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    runtime, celery = Runtime(settings), celery_app(settings)
    # Shared before the fork, because Celery tells its children nothing of a shutdown.
    stopping = multiprocessing.RawValue(ctypes.c_bool)
    runner = Runner(runtime, queue, lambda: bool(stopping.value))
    relay = Relay(
        runtime,
        queue,
        runner.claimer,
        Publisher(celery),
        lambda: runner.slots - len(state.reserved_requests),
    )

    def wake() -> None:
        metrics.keep_saving(runtime)
        runner.drain()

    def begin_to_stop() -> None:
        stopping.value = True
        threading.Thread(target=_exit_once_idle, args=[relay], daemon=True).start()

    class RelayStep(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Pool",)

        def create(self, worker: Any) -> Relay:
            return relay

    celery.task(wake, name=WAKE_TASK)
    celery.steps["worker"].add(RelayStep)
    _on(signals.worker_shutting_down, begin_to_stop)
    forked = _forking.release
    os.register_at_fork(before=_forking.acquire, after_in_parent=forked, after_in_child=forked)
    _keep_celery_to_its_work()
    worker = celery.Worker(
        hostname=f"{queue}@feedline",
        queues=[queue.value],
        pool="prefork",
        concurrency=runner.slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)


def _keep_celery_to_its_work() -> None:
    _on(signals.setup_logging, lambda: None)  # with a receiver here, it leaves logging alone
    # It would answer SIGHUP by running the whole command line again, inside this process.
    _on(signals.worker_ready, lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle, which is not used
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)  # at each reconnect
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # it tells of its shutdown on standard output


def _exit_once_idle(relay: Relay) -> None:
    """Celery's own shutdown sits out several polling intervals, and has nothing to save."""
    while state.reserved_requests:
        time.sleep(0.01)
    with suppress(Exception):  # a database that is away forgets this worker soon enough
        relay.stop()
    _forking.acquire()  # a child forked after this list would outlive us, and print a traceback
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(0)


def _on(event: Any, react: Callable[[], object]) -> None:
    event.connect(lambda **_: react(), weak=False)
