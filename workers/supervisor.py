"""Keeps a set of processes running, and leaves none behind."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.process import BaseProcess

import psutil
import structlog

LOOK_SECONDS = 0.1
RESTART_SECONDS = 1
STOP_SECONDS = 40
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Role = Callable[[], None]

log = structlog.get_logger()


def fork(role: Role) -> BaseProcess:
    """A child that starts with everything imported, and stops if this process dies."""
    parent = os.getpid()

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(LOOK_SECONDS * 2)
        os.kill(os.getpid(), signal.SIGTERM)

    def run() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        threading.Thread(target=watch_parent, daemon=True).start()
        role()

    child = multiprocessing.get_context("fork").Process(target=run)
    # Or a signal that came just now would run this process's handler in the child, and be lost.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    child.start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    return child


def supervise(roles: Mapping[str, Role], patrol: Callable[[], None] = lambda: None) -> None:
    """Run until told to stop, restarting any role that dies and calling `patrol` in between."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup asks for SIGHUP
            signal.signal(number, lambda number, _: signals.append(number))
    children = {name: fork(role) for name, role in roles.items()}
    started = dict.fromkeys(roles, time.monotonic())
    try:
        while not signals:
            for name, child in children.items():
                if not child.is_alive() and time.monotonic() > started[name] + RESTART_SECONDS:
                    log.warning("process died; restarting it", role=name, status=child.exitcode)
                    children[name], started[name] = fork(roles[name]), time.monotonic()
            patrol()
            time.sleep(LOOK_SECONDS)
    finally:
        _stop(list(children.values()), in_haste=lambda: signals.count(signal.SIGINT) > 1)


def _stop(children: list[BaseProcess], in_haste: Callable[[], bool]) -> None:
    descendants = psutil.Process().children(recursive=True)
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    while any(c.is_alive() for c in children) and time.monotonic() < deadline and not in_haste():
        time.sleep(0.01)
    for process in {*descendants, *psutil.Process().children(recursive=True)}:
        with suppress(psutil.NoSuchProcess):
            process.kill()
