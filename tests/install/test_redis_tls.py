import subprocess

import pytest

from app.core.settings import Settings
from app.jobs.broker import certificate_fault
from tests.support.servers import Redis, free_port, program


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """For `localhost`, and its own CA."""
    file = tmp_path_factory.mktemp("tls") / "redis.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    name = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-out", file, "-keyout", file.with_suffix(".key")]
    command = [program("openssl"), "req", "-x509", "-days", "2", *key, *name, *files]
    subprocess.run(command, check=True, capture_output=True)
    return file


@pytest.fixture(scope="module")
def url(redis, certificate):
    port, key = free_port(), certificate.with_suffix(".key")
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files):
        yield f"rediss://localhost:{port}/0"


def test_a_certificate_needs_a_known_ca_and_the_right_host(url, certificate):
    def fault(url, **settings):
        return certificate_fault(Settings(redis_url=url, **settings))

    assert "signed certificate" in fault(url)
    assert "signed certificate" in fault(f"{url}?ssl_cert_reqs=requird")
    assert "mismatch" in fault(url.replace("localhost", "127.0.0.1"), redis_ca_file=certificate)
    assert fault(url, redis_ca_file=certificate) is None
    assert fault(f"{url}?ssl_ca_certs={certificate}") is None
    assert fault(url, redis_verify=False) is None
    assert fault(f"{url}?ssl_cert_reqs=none") is None


@pytest.mark.parametrize("database", ["sqlite"])
def test_nothing_talks_to_a_redis_that_it_does_not_trust(new_stack, url, certificate):
    stack = new_stack(redis_url=url, api_processes=1)
    refusal = stack.run("worker")
    assert (refusal.returncode, "FEEDLINE_REDIS_CA_FILE" in refusal.stderr) == (1, True)

    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    accepted = api.send_file("anchor,positive\nq,a\n")
    stack.wait_until(lambda _: "certificate verify failed" in stack.log.read_text())

    stack.start("worker", "--queue=bulk", redis_ca_file=certificate)
    assert api.succeeded(accepted)["counts"]["created"] == 1
