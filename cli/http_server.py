"""Runs the Flask app under gunicorn."""

import os
import socket

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.config import Config
from gunicorn.glogging import Logger

from app.core.settings import Settings
from cli.terminal import CommandFailed


def listen(host: str, port: int) -> socket.socket:
    """Bound before any fork: a taken port is told at once, and a restart refuses no client."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CommandFailed(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _SharedLog(Logger):  # type: ignore[misc]
    """Gunicorn quotes requests that it cannot parse, so its lines too must lose their secrets."""

    def setup(self, cfg: Config) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class HttpServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, settings: Settings, listener: socket.socket) -> None:
        self._app = app
        self._options = {
            "bind": f"fd://{listener.fileno()}",
            "worker_class": "gthread",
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
