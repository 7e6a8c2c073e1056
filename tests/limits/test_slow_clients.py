"""Clients that stall, on a server of their own whose deadline is short."""

import gzip
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random

import httpx
import pytest

from tests.support.api import ok, refused
from tests.support.servers import eventually
from tests.support.stack import peak_bytes

IDLE_SECONDS = 4
FILE = b"anchor,positive\nq,a\n"
SIGN_IN_WITHOUT_ITS_BODY = (
    b"POST /sign-in HTTP/1.1\r\nHost: x\r\n"
    b"Content-Type: application/json\r\nContent-Length: 9\r\n\r\n"
)


@pytest.fixture
def stack(module_stack):
    return module_stack("sqlite", api_processes=1, client_idle_seconds=IDLE_SECONDS)


@pytest.fixture(scope="module")
def patient_stack(make_stack):
    """With the usual deadline, so that no test passes by waiting it out."""
    with make_stack("sqlite", api_processes=1) as stack:
        yield stack.serve()


@pytest.fixture
def connect(stack):
    """Opens a connection that sends these bytes, and reads next to nothing until it is asked."""
    with ExitStack() as opened:

        def send(data):
            connection = opened.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(60)
            connection.connect(("127.0.0.1", stack.port))
            connection.sendall(data)
            return connection

        yield send


def head(api, method, path, length=0):
    fields = f"Host: x\r\nAuthorization: Bearer {api.key}\r\nContent-Length: {length}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{fields}Connection: close\r\n\r\n".encode()


def rest_of(connection):
    pieces = []
    with suppress(ConnectionResetError):
        while piece := connection.recv(1 << 20):
            pieces.append(piece)
    return b"".join(pieces)


def is_open(connection):
    connection.setblocking(False)
    try:
        return bool(connection.recv(1, socket.MSG_PEEK))
    except BlockingIOError:
        return True
    except ConnectionResetError:
        return False
    finally:
        connection.settimeout(60)


def test_half_sent_headers_hold_up_nobody_and_are_dropped(stack, api, connect):
    stalled = [connect(b"GET /healthz HTTP/1.1\r\nHost") for _ in range(100)]
    ok(api.get("/healthz"))
    assert is_open(stalled[-1])  # so the answer did not wait for them
    assert {rest_of(connection) for connection in stalled} == {b""}
    assert "Traceback" not in stack.log.read_text()


@pytest.mark.parametrize("start", [b"G", SIGN_IN_WITHOUT_ITS_BODY], ids=["headers", "body"])
def test_connections_without_a_key_make_way_once_all_are_taken(patient_stack, start):
    api = patient_stack.client()
    with ExitStack() as opened:

        def send(data):
            connection = socket.create_connection(("127.0.0.1", patient_stack.port))
            opened.enter_context(connection).sendall(data)
            return connection

        upload = send(head(api, "POST", f"{api.dataset}/imports", len(FILE)))
        ok(api.get("/api/v1/jobs"))
        stalled = [send(start) for _ in range(1010)]
        assert httpx.get(f"{patient_stack.url}/healthz", timeout=30, trust_env=False).is_success
        assert is_open(stalled[-1])
        upload.sendall(FILE)
        assert rest_of(upload).startswith(b"HTTP/1.1 202")


def test_what_is_no_request_is_not_logged_as_an_earlier_one(stack, api, connect):
    ok(api.get("/api/v1/jobs"))
    rest_of(connect(b"no request\r\n\r\n"))
    lines = [line for line in stack.log.read_text().splitlines() if "Invalid request" in line]
    assert lines
    assert not any("request_id" in line for line in lines)


def test_headers_are_bounded_in_all_and_not_only_one_by_one(api):
    def padded(count):
        return api.get("/healthz", headers={f"X-{n}": "x" * 7000 for n in range(count)})

    assert (padded(3).status_code, padded(6).status_code) == (200, 431)


@pytest.mark.parametrize("is_otlp", [False, True])
def test_bodies_that_stop_wait_on_disk(patient_stack, is_otlp):
    stack, api = patient_stack, patient_stack.client()
    ok(api.get("/api/v1/jobs"))
    before = sum(map(peak_bytes, stack.family()))
    start = head(api, "POST", f"{api.dataset}/examples", 3_000_000) + b" " * 2_000_000
    if is_otlp:
        packed = gzip.compress(Random(0).randbytes(60_000) + bytes(9_000_000))
        start = head(api, "POST", "/v1/traces", 3_000_000) + packed
    with ExitStack() as opened:
        stalled = [socket.create_connection(("127.0.0.1", stack.port)) for _ in range(150)]
        for connection in stalled:
            opened.enter_context(connection).sendall(start)
        for connection in stalled:
            connection.shutdown(socket.SHUT_WR)
        assert all(b"incomplete_body" in rest_of(connection) for connection in stalled)
    assert sum(map(peak_bytes, stack.family())) - before < 100e6


@pytest.mark.parametrize("field", ["key", "link"])
def test_a_wrong_sign_in_does_not_stand_in_line_with_writers(stack, api, field):
    with stack.db.write():
        assert refused(api.post("/sign-in", json={field: "x"}, timeout=20)) == (401, "unauthorized")


@pytest.mark.parametrize("route", ["imports", "examples", "promotions"])
def test_bodies_that_stop_hold_up_no_other_key_and_are_dropped(stack, api, connect, route):
    other = stack.client()
    start = head(api, "POST", f"{api.dataset}/{route}", 1000) + b'{"anchor": "q"'
    stalled = [connect(start) for _ in range(40)]
    ok(other.send_file(FILE), 202)
    ok(stack.client(api.owner).post(f"{api.dataset}/imports", content=FILE), 202)
    answers = [rest_of(connection) for connection in stalled]
    assert all(b"incomplete_body" in answer or b'"busy"' in answer for answer in answers)
    ok(api.send_file(FILE), 202)


def test_a_slow_client_that_keeps_moving_is_served(api, connect):
    request = head(api, "POST", f"{api.dataset}/imports", len(FILE)) + FILE
    connection = connect(b"")
    for part in (request[:20], request[20:-15], request[-15:-10], request[-10:-5], request[-5:]):
        time.sleep(IDLE_SECONDS / 4)
        connection.sendall(part)
    assert rest_of(connection).startswith(b"HTTP/1.1 202")


def export_of(client):
    rows = "".join(f"q{n},{'word ' * 40_000}{n}\n" for n in range(40))
    client.succeeded(client.send_file(f"anchor,positive\n{rows}"))
    frozen = client.succeeded(client.post(f"{client.dataset}/versions"))["result"]
    return f"{client.dataset}/versions/{frozen['version_id']}/export?profile=pairs"


def server_holds(connection):
    """Even a closed socket keeps megabytes in the kernel, for as long as it has bytes to send."""
    ends = f":{connection.getpeername()[1]:04X} 0100007F:{connection.getsockname()[1]:04X}"
    return ends in Path("/proc/net/tcp").read_text()


def test_a_download_that_is_read_slowly_is_served(api, connect):
    connection = connect(head(api, "GET", export_of(api)))
    start = b""
    for _ in range(12):
        start += connection.recv(1 << 16)
        time.sleep(IDLE_SECONDS / 8)
    assert (start + rest_of(connection)).count(b"}\n") == 40


def test_downloads_that_nobody_reads_hold_up_no_other_owner_and_are_dropped(stack, api, connect):
    other = stack.client()
    mine, theirs = export_of(api), export_of(other)
    unread = [connect(head(api, "GET", mine)) for _ in range(8)]
    assert {connection.recv(12) for connection in unread} == {b"HTTP/1.1 200"}
    assert refused(api.get(mine)) == (429, "busy")
    assert len(other.get(theirs).text.splitlines()) == 40
    eventually(lambda: api.get(mine).is_success)
    eventually(lambda: not any(map(server_holds, unread)))
    assert "Traceback" not in stack.log.read_text()


def test_a_client_that_asked_to_wait_is_never_told_200_early(new_stack):
    stack = new_stack(api_processes=1, api_threads=8)
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    ok(api.post("/api/v1/annotation-definitions", json={"key": "k", "title": "K", "type": "text"}))

    def annotate(number, seconds=30):
        body = {"annotations": [{"key": "k", "value": "v"}]}
        prefer = {"Prefer": f"wait={seconds}, handling=lenient"}
        return api.post(f"/v2/traces/t/spans/{number}/annotation", json=body, headers=prefer)

    assert ok(annotate(0, seconds=1), 202)["status"] == "queued"
    with ThreadPoolExecutor(48) as pool:
        answers = pool.map(annotate, range(48))
        eventually(lambda: len(api.everything("/api/v1/jobs")) == 49)
        stack.start("worker", "--queue", "feedback")
        assert {ok(answer, 200)["status"] for answer in answers} == {"succeeded"}
