"""A receiver of webhooks, on loopback."""

import json
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.api import ok
from tests.support.servers import eventually

WEBHOOKS = "/api/v1/webhooks"


class Call(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then 204. One is a status, or a function of the handler."""

    request_queue_size = 128

    def __init__(self, *answers, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.calls, self.released = list(answers), [], threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def subscribe(self, api, *events):
        """A new webhook that calls this receiver, with its API `path`."""
        chosen = {"events": events} if events else {}
        webhook = ok(api.post(WEBHOOKS, json={"url": self.url, **chosen}), 201)
        return webhook | {"path": f"{WEBHOOKS}/{webhook['id']}"}

    def wait_for(self, count):
        eventually(lambda: len(self.calls) >= count)
        return self.calls


def hang(handler):
    """An answer that comes only once the receiver is `released`."""
    handler.server.released.wait()
    handler.answer(204)


@cache
def shared_receiver():
    """For tests that need a webhook, and do not look at its calls."""
    return Receiver()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = self.server.answers.pop(0) if self.server.answers else 204
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.calls.append(Call(self.path, headers, body))
        with suppress(OSError):  # the sender may have given up
            answer(self) if callable(answer) else self.answer(answer)

    def answer(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
