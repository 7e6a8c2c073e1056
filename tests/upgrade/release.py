"""Feedline 0.1.0, installed from this repository's history and run as its users run it."""

import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import Api, ok
from tests.support.installs import ROOT, install
from tests.support.stack import environment

COMMIT = "2ef6e2e"


def installed_release():
    """Its `bin` folder. It never changes, so it is kept inside the development environment."""
    folder = Path(sys.prefix, f"feedline-{COMMIT}")
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            source = _check_out(folder / "source")
            # That release needs `packaging` to use Redis, and does not say so.
            wanted = [f"{source}[parquet]", "packaging", "--constraint", source / "constraints.txt"]
            install(folder / "environment", *wanted)
            (folder / "complete").touch()
    return folder / "environment/bin"


def _check_out(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"The upgrade tests need the commit {COMMIT}, which this copy of the repository lacks. "
            "Use a full clone, or run `git fetch --unshallow`.",
            pytrace=False,
        )
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


class Release:
    """Its API on `stack`, with a worker that runs a job only when it is told to."""

    def __init__(self, stack):
        self.stack, self._bin, self._clients = stack, installed_release(), []

    def __enter__(self):
        with self.stack.log.open("a") as log:
            self._worker = subprocess.Popen(
                [self._bin / "python", "-I", Path(__file__).with_name("release_worker.py")],
                env=environment(**self.stack.settings),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.ask("migrate")
        today, self.stack.command = self.stack.command, [self._bin / "feedline"]
        self.stack.start("api", "--port", self.stack.port, api_processes=1)
        self.stack.command = today
        self.stack.wait_until()
        return self

    def __exit__(self, *_):
        self._worker.communicate()
        self.stack.kill()
        for client in self._clients:
            client.close()

    def ask(self, function, *arguments):
        """Call a function of `release_worker`."""
        print(json.dumps([function, *arguments]), file=self._worker.stdin, flush=True)
        answer = self._worker.stdout.readline()
        assert answer, self.stack.log.read_text()[-4000:]
        return json.loads(answer)

    def client(self, owner, scope="write"):
        api = Api(self.stack.url, owner, self.ask("new_key", owner, scope))
        api.headers["Prefer"] = "respond-async"  # some routes would wait for the idle worker
        self._clients.append(api)
        return api

    def run(self, api, answer, status="succeeded"):
        """The job that `answer` queued, once it has ended."""
        self.ask("drain")
        job = api.job(ok(answer))
        assert job["status"] == status, job
        return job

    def run_half(self, api, answer):
        """The job that `answer` queued, whose worker died after its first checkpoint."""
        self.ask("die_halfway", ok(answer)["id"])
        job = api.job(ok(answer))
        assert job["status"] == "running", job
        return job
