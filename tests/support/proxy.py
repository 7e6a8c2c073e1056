"""A proxy on loopback in front of a stack, which fails as real ones do when it is told to."""

import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from typing import NamedTuple

import httpx


class Seen(NamedTuple):
    method: str
    path: str
    key: str | None
    at: float


class Proxy(ThreadingHTTPServer):
    """A fault is a status to answer with, a `(status, headers)`, or one of these words.

    `lose`: pass the request on, and hang up. `cut`: send half of the answer's body, and hang up.
    `stall`: send half of it, and wait.
    """

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=url, trust_env=False, timeout=60, verify=False)
        self.seen, self.faults, self.most_bytes = [], {}, float("inf")
        self.stalled, self.closing = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        self.upstream.close()

    def fail(self, method, part, *faults):
        """Meet the next requests that have `part` in their path with these faults."""
        self.faults[method, part] = deque(faults)

    def requests(self, method, part):
        return [one for one in self.seen if one.method == method and part in one.path]

    def next_fault(self, method, path):
        for (wanted, part), faults in list(self.faults.items()):
            if faults and method == wanted and part in path:
                return faults.popleft()
        return None


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append(
            Seen(self.command, self.path, self.headers["Idempotency-Key"], monotonic())
        )
        fault = 413 if len(body) > proxy.most_bytes else proxy.next_fault(self.command, self.path)
        if isinstance(fault, int | tuple):
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            return self._answer(status, headers, b"<h1>The proxy says no</h1>")
        answer = proxy.upstream.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        if fault != "lose":
            kind = {"Content-Type": answer.headers.get("Content-Type", "")}
            self._answer(answer.status_code, kind, answer.content, is_whole=not fault)
        if fault == "stall":
            proxy.stalled.set()
            proxy.closing.wait()
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def _answer(self, status, headers, body, is_whole=True):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if is_whole else body[: len(body) // 2])

    def log_message(self, *_):
        pass
