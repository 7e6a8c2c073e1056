"""One attempt, against receivers that behave badly."""

import asyncio
import ssl
import subprocess
import time
from ipaddress import ip_address

import httpx
import pytest

from app.core.settings import Settings
from app.webhooks import sending, signing
from app.webhooks.models import Delivery, Webhook
from app.webhooks.outbox import Claim
from tests.support.receiver import Receiver
from tests.support.servers import program


def send(url, hosts="127.0.0.1", seconds=30):
    claim = Claim(
        Delivery(message_id="m", body="{}"), Webhook(url=url, secret=signing.new_secret())
    )
    settings = Settings(webhook_hosts=hosts, webhook_timeout_seconds=seconds)
    return asyncio.run(sending.send(claim, settings))


def test_the_address_is_checked_at_each_delivery():
    with Receiver() as receiver:
        assert "not public" in send(receiver.url, hosts="").error
        assert receiver.calls == []
        assert send(receiver.url) == (204, None)


def test_no_redirect_is_followed_and_no_proxy_is_used(monkeypatch):
    with Receiver() as other, Receiver(lambda to: to.answer(307, Location=other.url)) as receiver:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url.removesuffix("/hook"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        status, error = send(receiver.url)
        assert (status, len(receiver.calls), other.calls) == (307, 1, [])
        assert "Redirects are not followed" in error


def test_an_answer_that_drips_is_cut_off():
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
        while not handler.server.released.is_set():
            handler.wfile.write(b"x")
            time.sleep(0.02)

    with Receiver(drip) as receiver:
        assert "No answer came within 0.3 s" in send(receiver.url, seconds=0.3).error


@pytest.mark.parametrize(
    ("start", "status", "error"),
    [
        (b"HTTP/1.1 200 OK\r\n\r\n", 200, ""),
        (b"HTTP/1.1 200 OK\r\nX: ", None, "did not answer in HTTP"),
        (b"ana's words\r\n\r\n", None, "did not answer in HTTP"),
    ],
)
def test_an_endless_answer_is_not_read(start, status, error):
    def flood(handler):
        handler.wfile.write(start)
        for _ in range(1000):
            handler.wfile.write(b"x" * 65536)
        handler.server.released.wait()

    with Receiver(flood) as receiver:
        outcome = send(receiver.url)
    assert outcome.response_status == status
    assert error in (outcome.error or "") and "ana" not in (outcome.error or "")


def test_tls_verifies_the_name_while_the_checked_address_is_dialled(tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    command = [program("openssl"), "req", "-x509", "-nodes", "-out", certificate, "-keyout", key]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=hooks"]
    command += ["-addext", "subjectAltName=DNS:hooks.invalid"]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trusted = ssl.create_default_context(cafile=certificate)

    def post(host):
        url = httpx.URL(f"https://{host}:{receiver.server_port}/a%20b?token=t")
        return asyncio.run(sending.post(url, [ip_address("127.0.0.1")], {}, b"{}", 30, trusted))

    with Receiver(tls=tls) as receiver:
        assert post("hooks.invalid") == 204
        with pytest.raises(httpx.ConnectError, match="mismatch"):
            post("other.invalid")
        assert "certificate is not trusted" in send(receiver.url).error
    [call] = receiver.calls
    assert call.path == "/a%20b?token=t"
    assert call.headers["host"] == f"hooks.invalid:{receiver.server_port}"
