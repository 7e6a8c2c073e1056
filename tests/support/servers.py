"""PostgreSQL and Redis on loopback, each in a temporary folder."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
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
    if found := shutil.which(name) or (debian and debian[-1]):
        return str(found)
    raise NotInstalled(f"{name} is not installed")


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
        self._as_user = {"cwd": self.folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            shutil.chown(self.folder, "nobody")
            self._as_user["user"] = "nobody"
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


class Redis(Server):
    def __init__(self):
        self._program = program("redis-server")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="feedline-redis-")), free_port()
        self._numbers = itertools.count()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--databases", "1000"]
        self._spawn(self._program, *options, "--save", "", cwd=self.folder)
        with redis.Redis("127.0.0.1", self.port, retry=None) as client:
            eventually(client.ping, ignoring=redis.ConnectionError)

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self._numbers)}"
