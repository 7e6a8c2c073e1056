"""One install of Feedline, run by the real command in processes of its own."""

import os
import subprocess
import sys
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from app.accounts.service import create_key, ensure_owner
from app.core.runtime import Runtime
from app.core.settings import Limits, Settings
from tests.support.api import Api
from tests.support.servers import eventually, free_port

FEEDLINE = str(Path(sys.executable).with_name("feedline"))


def environment(**settings):
    """This process's, with only the given Feedline settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FEEDLINE_")}
    return kept | {f"FEEDLINE_{name.upper()}": str(value) for name, value in settings.items()}


class Stack:
    """`settings` are named as in `Settings` and `Limits`. Nothing runs until `serve` or `start`."""

    def __init__(self, folder, **settings):
        self.command = [FEEDLINE]  # a test may put another install's here
        self.variables = {}  # more of its environment
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"home": self.folder / "home", **settings}
        self.log = self.folder / "log"
        self.processes, self._clients = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.kill()
        self.db.close()

    @cached_property
    def runtime(self):
        """For looking at what is stored."""
        given = {"database_url": None, "redis_url": None, "storage_url": None, **self.settings}
        limits = {name: given.pop(name) for name in Limits.model_fields if name in given}
        return Runtime(Settings(**given, limits=Limits(**limits)))

    @property
    def db(self):
        return self.runtime.db

    def serve(self):
        self.start("serve", "--port", self.port)
        self.wait_until(lambda ready: len(ready.json().get("queues", ())) == 2)
        return self

    def start(self, *arguments, **settings):
        """Run `feedline ARGUMENTS` in the background."""
        with self.log.open("a") as log:
            process = psutil.Popen(
                [*self.command, *map(str, arguments)],
                env=environment(**self.settings | settings) | self.variables,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def wait_until(self, check=lambda ready: True):
        """Until the API answers, and `check` holds for its answer about readiness."""

        def holds():
            assert self.processes[-1].poll() is None, self.log.read_text()
            return check(http.get(f"{self.url}/readyz"))

        with httpx.Client(trust_env=False, timeout=30) as http:
            eventually(holds, ignoring=httpx.TransportError)

    def run(self, *arguments, api=None, input=None, **settings):
        """Run `feedline ARGUMENTS` to its end: as the owner of `api`, or else locally."""
        remote = {"url": self.url, "api_key": api.key} if api else {}
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            env=environment(**self.settings | remote | settings) | self.variables,
            cwd=self.folder,
            input=input,
            capture_output=True,
            text=True,
            timeout=150,
        )

    def client(self, owner=None, scope="write", name=None):
        """With a new key: of a new owner, unless one is named."""
        owner = owner or f"o{uuid.uuid4().hex[:12]}"
        with self.db.write() as session:
            key = create_key(session, ensure_owner(session, owner), scope, name)
        self._clients.append(Api(self.url, owner, key))
        return self._clients[-1]

    def family(self, process=None):
        """The live processes of one command, or of all, parents first."""
        found = []
        for parent in [process] if process else self.processes:
            with suppress(psutil.NoSuchProcess):
                found += [parent, *parent.children(recursive=True)]
        return found

    def kill(self, process=None):
        """SIGKILL, with no time for any of them to react to another's death."""
        family = self.family(process)
        for action in ("suspend", "kill"):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    getattr(member, action)()
            family += [member for member in self.family(process) if member not in family]
        for parent in [process] if process else list(self.processes):
            parent.wait()
            self.processes.remove(parent)
        eventually(lambda: not any(map(is_alive, family)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def peak_bytes(process):
    """The most memory that it has ever held, which sampling could miss."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
