"""PostgreSQL, PgBouncer and Redis on loopback, each in a temporary folder."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import psycopg
import redis


class NotInstalled(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60, ignoring=()):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except ignoring:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    path = f"{os.environ['PATH']}:/usr/sbin"
    if found := shutil.which(name, path=path) or (debian and debian[-1]):
        return str(found)
    raise NotInstalled(f"{name} is not installed")


def _unprivileged(folder):
    """Options for a process in `folder` that refuses to run as root."""
    if os.geteuid():
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


class Server:
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def stop(self, by=None):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(by or self.stop_signal)
        self.process.wait()

    def _spawn(self, *command, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)


class Postgres(Server):
    """With the settings that it ships with, so every commit is synced."""

    stop_signal = signal.SIGINT

    def __init__(self):
        initdb = program("initdb")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="feedline-pg-")), free_port()
        self._names = (f"feedline{number}" for number in itertools.count())
        self._as_user = _unprivileged(self.folder)
        command = [initdb, "data", "-U", "feedline", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, **self._as_user)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "300"]
        self._spawn(program("postgres"), "-D", "data", *options, **self._as_user)
        eventually(lambda: self._run("SELECT 1"), ignoring=psycopg.OperationalError)

    def new_database(self):
        name = next(self._names)
        self._run(f"CREATE DATABASE {name}")
        return self._url(name)

    def drop_database(self, url):
        self._run(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://feedline@127.0.0.1:{self.port}/{name}"

    def _run(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            return connection.execute(statement).statusmessage


class PgBouncer(Server):
    """In transaction mode, taking its few sessions in turn so that a client seldom keeps one."""

    stop_signal = signal.SIGKILL

    def __init__(self, postgres):
        self._program, self._postgres = program("pgbouncer"), postgres
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="feedline-pooler-")), free_port()
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=feedline\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 8\n"
            "server_round_robin = 1\n"
        )

    def start(self):
        self._spawn(self._program, "ini", **_unprivileged(self.folder))
        connect = partial(socket.create_connection, ("127.0.0.1", self.port))
        eventually(connect, ignoring=OSError).close()

    def in_front_of(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class Redis(Server):
    def __init__(self, *options):
        self._program, self._options = program("redis-server"), options
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="feedline-redis-")), free_port()
        self._numbers = itertools.count()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--databases", "1000"]
        self._spawn(self._program, *options, *self._options, "--save", "", cwd=self.folder)
        with redis.Redis("127.0.0.1", self.port, retry=None) as client:
            eventually(client.ping, ignoring=redis.ConnectionError)

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self._numbers)}"
