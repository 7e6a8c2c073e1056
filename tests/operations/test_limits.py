"""Each limit can be set, lets through what is at it, and names its setting past it."""

import gzip
import json

import pytest

from app.core.settings import Limits
from app.db.migrations.schema import migrate
from tests.imports.files import xlsx_file
from tests.support.api import ok, refused
from tests.support.feedback import BATCHES

LIMITS = {
    "max_upload_bytes": 20_000,
    "max_gunzipped_bytes": 40_000,
    "max_record_bytes": 2000,
    "max_text_chars": 100,
    "max_pairs_per_record": 3,
    "max_xlsx_bytes": 1000,
    "max_json_bytes": 5000,
    "max_json_values": 50,
    "max_json_fields": 30,
    "max_json_depth": 8,
    "max_queued_jobs": 3,
}
WAIT = {"Prefer": "wait=30"}


@pytest.fixture
def stack(module_stack):
    return module_stack("sqlite", **LIMITS)


def told_by_import(api, content):
    """Whatever the answer and its rejects say is wrong."""
    answer = api.post(f"{api.dataset}/imports", content=content, headers=WAIT)
    if answer.is_error:
        assert answer.status_code in (400, 413)
        return answer.json()["message"]
    return " ".join(reject["message"] for reject in api.rejects(ok(answer, 200)))


def told_by_span(api, body):
    answer = api.post("/api/v1/spans", content=body)
    assert answer.status_code in (201, 400, 413)
    return answer.json().get("message", "")


def csv_of(size):
    return b"anchor,positive\nq,p\n".ljust(size, b"\n")


def line(**fields):
    return json.dumps({"anchor": "q", "positive": "p", **fields})


def nested(depth):
    return '{"kind": "other", "attributes": ' + '{"a":' * (depth - 1) + "1" + "}" * depth


OF_SIZE = {
    "max_upload_bytes": (told_by_import, csv_of),
    "max_gunzipped_bytes": (told_by_import, lambda n: gzip.compress(csv_of(n))),
    "max_record_bytes": (
        told_by_import,
        lambda n: f"{line()}\n" + line(x="x" * (n - len(line(x="")))),
    ),
    "max_text_chars": (told_by_import, lambda n: f"{line()}\n{line(anchor='ç' * n)}"),
    "max_pairs_per_record": (
        told_by_import,
        lambda n: f"{line()}\n{line(positive=list('abcdef'[:n]))}",
    ),
    "max_json_bytes": (told_by_span, lambda n: '{"kind": "other"}'.ljust(n)),
    "max_json_values": (
        told_by_span,
        lambda n: json.dumps({"kind": "other", "input": [',[{\\"'] * (n - 2)}),
    ),
    "max_json_fields": (
        told_by_span,
        lambda n: json.dumps({"kind": "other", "input": {f":{i}": 0 for i in range(n - 4)}}),
    ),
    "max_json_depth": (told_by_span, nested),
}


def test_every_limit_is_tested_here():
    assert LIMITS.keys() == Limits.model_fields.keys()


@pytest.mark.parametrize("name", OF_SIZE)
def test_a_limit_is_exact_and_names_its_setting(api, name):
    told, of_size = OF_SIZE[name]
    assert told(api, of_size(LIMITS[name])) == ""
    assert f"FEEDLINE_{name.upper()}" in told(api, of_size(LIMITS[name] + 1))


def test_a_workbook_has_a_limit_of_its_own(api):
    content = xlsx_file(Sheet=[["anchor", "positive"], ["q", "p"]])
    assert "FEEDLINE_MAX_XLSX_BYTES" in told_by_import(api, content)


@pytest.mark.parametrize("route", ["{api.dataset}/imports", "{api.project}/uploads", BATCHES])
def test_a_body_of_no_declared_length_is_refused_too_and_leaves_no_file(stack, api, route):
    before = set(stack.runtime.storage.folder.glob("*/*"))
    assert api.dataset
    answer = api.post(route.format(api=api), content=iter([b"{}\n" * 7000]))
    assert refused(answer) == (413, "too_large")
    assert set(stack.runtime.storage.folder.glob("*/*")) == before


def test_a_full_queue_stops_only_its_owner_and_only_until_there_is_room(new_stack):
    stack = new_stack(max_queued_jobs=3)
    migrate(stack.db)
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api, other = stack.client(), stack.client()
    jobs = [ok(api.send_file(csv_of(0)), 202) for _ in range(3)]

    answer = api.send_file(csv_of(0))
    assert refused(answer) == (429, "too_many_jobs")
    assert "FEEDLINE_MAX_QUEUED_JOBS" in answer.text and "Retry-After" in answer.headers
    ok(other.send_file(csv_of(0)), 202)
    ok(api.post(f"/api/v1/jobs/{jobs[0]['id']}/cancel"))
    ok(api.send_file(csv_of(0)), 202)
