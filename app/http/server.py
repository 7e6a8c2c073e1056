"""Runs the app under gunicorn, so that stalled connections hold up nobody else.

As it comes, gunicorn's threaded worker has a few threads, waits for a client without end, and
lingers over a closing connection in its one accepting thread.
"""

import ctypes
import errno
import os
import resource
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.config import Config
from gunicorn.glogging import Logger
from gunicorn.http.message import Request
from gunicorn.workers.gthread import ThreadWorker
from structlog.contextvars import clear_contextvars

from app.core.settings import MIB, Settings
from app.http.capacity import ON_ADMISSION

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

LINGER_SECONDS = 2
MAX_HEADER_BYTES = 32 << 10
FILES_PER_CONNECTION = 3  # its socket, a spool, and a stored file or the write lock


class _SharedLog(Logger):  # type: ignore[misc]
    """Gunicorn quotes requests that it cannot parse, so its lines too must lose their secrets."""

    def setup(self, cfg: Config) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True

    def exception(self, *args: Any, **options: Any) -> None:
        met_deadline = getattr(sys.exception(), "errno", None) in (errno.EAGAIN, errno.ETIMEDOUT)
        if not met_deadline:
            super().exception(*args, **options)


class _Request(Request):  # type: ignore[misc]
    """Gunicorn's own limits let each connection hold 800 KB of unfinished headers."""

    def parse(self, unreader: Any) -> Any:
        self.max_buffer_headers = MAX_HEADER_BYTES
        return super().parse(unreader)


class HttpServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, settings: Settings, listener: socket.socket) -> None:
        self._app = app
        self._options = {
            "bind": f"fd://{listener.fileno()}",
            "worker_class": _Worker.with_deadline(settings.client_idle_seconds),
            "workers": settings.api_processes,
            "threads": settings.api_threads,
            "graceful_timeout": 35,  # longer than a client can wait for a job
            "keepalive": 75,  # longer than a load balancer keeps an idle connection
            # It touches a file there on every turn of its loop, and on a disk that waits for syncs.
            "worker_tmp_dir": "/dev/shm" if os.access("/dev/shm", os.W_OK) else None,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "logger_class": _SharedLog,
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


class _Worker(ThreadWorker):  # type: ignore[misc]
    """A thread for each connection that has a request under way, and deadlines on its socket."""

    idle_seconds: ClassVar[float]

    @classmethod
    def with_deadline(cls, idle_seconds: float) -> type["_Worker"]:
        return type(cls.__name__, (cls,), {"idle_seconds": idle_seconds})

    def init_process(self) -> None:
        # Connections that have a thread but no admitted request, oldest first.
        self._expendable: dict[socket.socket, Any] = {}
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = self.worker_connections * (FILES_PER_CONNECTION + 1)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, hard)), hard))
        _keep_heap_small()
        super().init_process()

    def load_wsgi(self) -> None:
        app = self.app.wsgi()

        def with_hook(environ: dict[str, Any], start_response: Any) -> Any:
            environ[ON_ADMISSION] = partial(self._expendable.pop, environ["gunicorn.socket"], None)
            return app(environ, start_response)

        self.wsgi = with_hook

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.worker_connections)  # it starts threads only as needed

    def accept(self, listener: socket.socket) -> None:
        super().accept(listener)
        if self.nr_conns >= self.max_keepalived:
            self._drop_one()

    def enqueue_req(self, conn: Any) -> None:
        if not conn.initialized:
            _set_deadlines(conn.sock, self.idle_seconds)
            conn.data_ready = True  # its thread may as well wait in the first read
        self._expendable[conn.sock] = conn
        super().enqueue_req(conn)

    def handle(self, conn: Any) -> Any:
        conn.init()
        conn.parser.mesg_class = _Request
        clear_contextvars()  # or gunicorn's own lines get the id of this thread's last request
        keep_open = super().handle(conn)
        if not keep_open:
            _linger(conn.sock)
        self._expendable.pop(conn.sock, None)
        return keep_open

    def handle_request(self, req: Any, conn: Any) -> Any:
        try:
            return super().handle_request(req, conn)
        finally:  # the thread may yet wait for the rest of a body that nobody reads
            self._expendable[conn.sock] = conn

    def handle_exit(self, sig: int, frame: Any) -> None:
        super().handle_exit(sig, frame)
        for conn in list(self._expendable.values()):
            if conn.parser is None or conn.parser.mesg is None:  # it never sent a request
                _hang_up(conn.sock, socket.SHUT_RD)

    def _drop_one(self) -> None:
        """With nearly every connection taken, the oldest with no admitted request makes way."""
        all_but_newest = list(self._expendable.values())[:-1]
        for conn in all_but_newest[:1] or list(self.keepalived_conns)[:1]:
            self._expendable.pop(conn.sock, None)
            _hang_up(conn.sock)


def _keep_heap_small() -> None:
    """glibc gives each thread a heap, puts ever larger blocks there, and seldom gives them back."""
    with suppress(AttributeError):  # another C library
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_THRESHOLD, 2 * MIB)
        set_option(_M_TRIM_THRESHOLD, 16 * MIB)


def _set_deadlines(sock: socket.socket, seconds: float) -> None:
    """The kernel's timeouts restart with every byte, and cost no call for each read or send.

    `SO_SNDTIMEO` will not do for answers. It times a call, not the client, so it takes three
    rounds to show a stall, and yet cuts off a client that is slow to drain the kernel's buffer.
    """
    with suppress(OSError):
        timeval = struct.pack("ll", *divmod(int(seconds * 1e6), 1_000_000))
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
        if sys.platform == "linux":
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(seconds * 1000))


def _linger(sock: socket.socket) -> None:
    """Closing with unread bytes resets the connection, and the client could lose its answer."""
    deadline = time.monotonic() + LINGER_SECONDS
    with suppress(OSError):
        sock.shutdown(socket.SHUT_WR)
        while (left := deadline - time.monotonic()) > 0:
            sock.settimeout(left)
            if not sock.recv(1 << 16):
                break
    _hang_up(sock)


def _hang_up(sock: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    """Reads on it end at once. Gunicorn closes it."""
    with suppress(OSError):
        sock.shutdown(how)
