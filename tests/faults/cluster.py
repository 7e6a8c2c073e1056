"""An install to do harm to, with servers of its own."""

import os
import socket
from contextlib import ExitStack, suppress
from functools import partial
from unittest import mock

import httpx
import psutil
from sqlalchemy import select

from app.db.migrations.schema import migrate
from app.jobs.models import Job, Status, has_status
from tests.faults.patience import patiently
from tests.support.s3 import S3
from tests.support.servers import Postgres, Redis, free_port
from tests.support.stack import Stack, is_alive


class Cluster:
    """On SQLite, `feedline serve`. On PostgreSQL, two API hosts and three worker hosts.

    Each host has a data folder of its own, so those share only PostgreSQL, Redis and S3.
    """

    def __init__(self, folder, database, lease):
        self.folder, self.lease, self.embedded = folder, lease, database == "sqlite"
        self.hosts = {}  # the process of each command
        self._exit = ExitStack()

    def __enter__(self):
        with self._exit:
            settings = {} if self.embedded else self._start_servers()
            self.stack = self._exit.enter_context(
                Stack(self.folder, lease_seconds=self.lease, **settings)
            )
            migrate(self.stack.db)
            ports = [self.stack.port] if self.embedded else [self.stack.port, free_port()]
            self.urls = [f"http://127.0.0.1:{port}" for port in ports]
            role = "serve" if self.embedded else "api"
            self._commands = {f"{role}{port}": (role, "--port", port) for port in ports}
            self._commands |= {} if self.embedded else {f"worker{n}": ("worker",) for n in range(3)}
            if not self.embedded:
                self.s3.wait_until_ready()
            self.mend()
            self._exit = self._exit.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def _start_servers(self):
        servers = S3(), Postgres(), Redis()
        self.s3, self.postgres, self.redis = map(self._exit.enter_context, servers)
        self._exit.enter_context(mock.patch.dict(os.environ, self.s3.environment))
        return {
            "database_url": self.postgres.new_database(),
            "redis_url": self.redis.new_database(),
            "storage_url": self.s3.url,
            **dict.fromkeys(["api_processes", "bulk_slots", "feedback_slots"], 1),
        }

    def mend(self):
        """Start the hosts that are down, as a platform would, and wait until each API is ready."""
        for name, command in self._commands.items():
            if name not in self.hosts:
                home = {} if self.embedded else {"home": self.folder / name}
                self.hosts[name] = self.stack.start(*command, **home)
            assert self.hosts[name].poll() is None, f"{name} ended by itself; see {self.stack.log}"
        with httpx.Client(trust_env=False, verify=False, timeout=30) as http:
            for ready in (f"{url}/readyz" for url in self.urls):
                patiently(partial(_succeeds, http, ready), ignoring=httpx.TransportError)

    def kill(self, *names):
        """SIGKILL of whole hosts, all in the same instant."""
        for name in names:
            signal_all(self.stack.family(self.hosts[name]), "suspend")
        for name in names:
            self.stack.kill(self.hosts.pop(name))

    def host_of(self, process):
        parents = process.parents()
        return next((name for name, host in self.hosts.items() if host in parents), None)

    def api_hosts(self):
        return [name for name in self.hosts if not name.startswith("worker")]

    def gunicorn_of(self, name):
        """Its master and its children: those below the host's command that hold the port."""
        master = next(child for child in self.hosts[name].children() if _is_gunicorn(child))
        return [master, *master.children()]

    def job(self, job_id):
        with self.stack.db.read() as session:
            return session.get_one(Job, job_id)

    def running(self):
        """Each running job whose process is alive, with that process."""
        with self.stack.db.read() as session:
            jobs = session.scalars(select(Job).where(has_status(Status.RUNNING))).all()
        found = []
        for job in jobs:
            with suppress(psutil.NoSuchProcess):
                child = psutil.Process(int(job.worker.removeprefix("feedline:").partition("@")[0]))
                # A dead worker's number may have gone to a process that is none of ours.
                if self.host_of(child) and is_alive(child):
                    found.append((job, child))
        return found

    def connect(self, url):
        return socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=30)


def signal_all(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            getattr(process, action)()


def _succeeds(http, url):
    return http.get(url).is_success


def _is_gunicorn(process):
    """Of a host's roles, only gunicorn's children accept connections."""
    with suppress(psutil.NoSuchProcess):
        ports = {one.laddr.port for one in process.net_connections() if one.status == "LISTEN"}
        return any(
            one.raddr and one.laddr.port in ports
            for child in process.children()
            for one in child.net_connections()
        )
    return False
