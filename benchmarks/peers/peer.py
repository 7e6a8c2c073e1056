"""Running another product from its own environment, where it can reach no network."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from tests.support.servers import eventually, free_port

ENVIRONMENTS = Path(os.environ.get("PEERS", ".peers")).absolute()


def require_only_loopback():
    """Phoenix's gRPC port binds every address, and no setting changes that."""
    if psutil.net_if_addrs().keys() != {"lo"}:
        raise SystemExit("Run this with `make bench-peers`, which cuts it off from the network.")


class Peer:
    """A subclass gives `name`, `health`, `arguments()` and `settings()`."""

    def __init__(self, bench):
        require_only_loopback()
        self.folder, self.port = Path(tempfile.mkdtemp(dir=bench.folder)), free_port()
        self.database_url = bench.postgres and bench.postgres.new_database()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=3600, trust_env=False)

    # With these two, the load that is written for Feedline's test client can be sent here.
    key = "none"
    base_url = property(lambda self: self.http.base_url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()

    def start(self):
        """Gives the seconds until it answered."""
        began, log = time.perf_counter(), self.folder / "log"
        with log.open("a") as file:
            self.process = psutil.Popen(
                [ENVIRONMENTS / self.name / "bin" / self.name, *map(str, self.arguments())],
                env={"HOME": str(self.folder), "PATH": os.defpath, **self.settings()},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

        def answers():
            assert self.process.poll() is None, log.read_text()
            return self.http.get(self.health).is_success

        eventually(answers, seconds=600, ignoring=httpx.TransportError)
        return time.perf_counter() - began

    def stop(self):
        for process in [*self.process.children(recursive=True), self.process]:
            process.kill()
        self.process.wait()
