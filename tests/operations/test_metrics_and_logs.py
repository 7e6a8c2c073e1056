import json
import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import ok
from tests.support.servers import eventually

BATCHES = "/api/v1/annotation-batches"
GOOD = {"trace_id": "private-trace", "span_id": "s", "key": "helpful", "value": True}
BAD = GOOD | {"value": "private-words"}


def scrape(api):
    text = api.get("/metrics").raise_for_status().text
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def define(api):
    definition = {"key": "helpful", "title": "Helpful", "type": "boolean"}
    ok(api.post("/api/v1/annotation-definitions", json=definition))


def lines(stack, **fields):
    logged = (json.loads(line) for line in stack.log.read_text().splitlines() if line[:1] == "{")
    return [line for line in logged if fields.items() <= line.items()]


def test_metrics_sum_every_process_and_outlive_them(new_stack):
    stack = new_stack(lease_seconds=2)
    stack.run("migrate")
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client("private-owner")
    define(api)
    alone = {"Connection": "close"}  # so that both API processes get some
    jobs = [ok(api.post(BATCHES, json={"items": [GOOD, BAD]}, headers=alone)) for _ in range(20)]
    ok(api.post(f"/api/v1/jobs/{jobs.pop()['id']}/cancel"))

    waiting = scrape(api)
    assert waiting["feedline_jobs", "feedback", "queued"] == 19
    assert waiting["feedline_oldest_job_age_seconds", "feedback", "queued"] > 0
    assert waiting["feedline_workers", "feedback"] == 0

    stack.start("worker")
    [kind] = {api.succeeded(job)["kind"] for job in jobs}
    expected = {
        ("feedline_jobs", "feedback", "queued"): 0,
        ("feedline_oldest_job_age_seconds", "feedback", "queued"): 0,
        ("feedline_jobs_ended_total", kind, "succeeded"): 19,
        ("feedline_jobs_ended_total", kind, "cancelled"): 1,
        ("feedline_job_seconds_bucket", kind, "+Inf"): 20,
        ("feedline_rows_total", "rows", kind): 38,
        ("feedline_rows_total", "rejected", kind): 19,
        ("feedline_requests_total", "annotations.queue_annotation_batch", "202"): 20,
        ("feedline_request_seconds_count", "annotations.queue_annotation_batch"): 20,
    }
    eventually(lambda: expected.items() <= scrape(api).items(), 20)
    assert scrape(api)["feedline_workers", "feedback"] == 1

    stack.kill()
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    assert expected.items() <= scrape(api).items()
    assert "private" not in api.get("/metrics").text


@pytest.fixture
def stack(shared_stack):
    """Logs are the same on both databases."""
    return shared_stack("sqlite")


def test_a_request_id_leads_to_its_job_and_the_job_to_its_outcome(stack, api):
    define(api)
    answer = api.post(BATCHES, json={"items": [GOOD, BAD]})
    job = api.succeeded(answer)

    [request] = lines(stack, request_id=answer.headers["X-Request-Id"])
    assert (request["job_id"], request["owner"], request["status"]) == (job["id"], api.owner, 202)
    [ended] = eventually(lambda: lines(stack, event="job ended", job_id=job["id"]))
    assert (ended["status"], ended["counts"]) == ("succeeded", job["counts"])
    assert "private-" not in stack.log.read_text()


def test_a_proxys_request_id_is_kept_only_if_it_is_plain(api):
    def id_for(given):
        return api.get("/api/v1/jobs", headers={"X-Request-Id": given}).headers["X-Request-Id"]

    assert id_for("edge-41") == "edge-41"
    assert id_for('"} <b>').isalnum()


def test_a_key_sent_in_the_wrong_place_is_not_logged(stack, api):
    api.get(f"/api/v1/{api.key}", params={"key": api.key}, headers={"X-Request-Id": api.key})
    httpx.get(f"{stack.url}/api/v1/jobs", headers={"Authorization": api.key}, trust_env=False)
    with socket.create_connection(("127.0.0.1", stack.port)) as typed:
        typed.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {api.key}\r\n\r\n".encode())
        assert b" 400 " in typed.recv(100)

    assert any("Authorization Bearer fl_***" in line["event"] for line in lines(stack))
    assert api.key not in stack.log.read_text()
