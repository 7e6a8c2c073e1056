import re

import pytest

from tests.support.api import ok, refused

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


@pytest.mark.parametrize(
    ("method", "path", "body", "answer"),
    [
        ("GET", "/nowhere", None, (404, "not_found")),
        ("GET", "/api/v1/jobs/" + "9" * 30, None, (404, "not_found")),
        ("PATCH", "/api/v1/projects", None, (405, "method_not_allowed")),
        ("GET", "/api/v1/projects?limit=101", None, (400, "invalid_request")),
        ("GET", "/api/v1/projects?cursor=x", None, (400, "invalid_request")),
        ("GET", "/api/v1/projects?limt=1", None, (400, "invalid_request")),
        ("POST", "/api/v1/projects", b'{"slug": ', (400, "invalid_request")),
        ("POST", "/api/v1/projects", b'{"slug": "a\\n"}', (400, "invalid_request")),
        ("POST", "/api/v1/projects", b"[" * 100_000, (400, "invalid_request")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_refusal_is_the_error_object(api, method, path, body, answer):
    response = api.request(method, path, content=body)
    assert refused(response) == answer
    assert response.json().keys() == {"error", "message", "details"}
    assert "^" not in response.json()["message"]  # a rule is told in words, not as its pattern


def test_json_may_begin_with_the_byte_order_mark_that_windows_writes(api):
    ok(api.post("/api/v1/projects", content='{"slug": "a"}'.encode("utf-8-sig")), 201)


def test_json_is_read_whatever_its_content_type(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # as `curl -d` sends
    ok(api.post("/api/v1/projects", content=b'{"slug": "a"}', headers=form), 201)


def test_the_api_describes_itself_with_no_key_and_no_other_host(api):
    del api.headers["Authorization"]
    document = api.get("/openapi.json")
    operations = [op for path in ok(document)["paths"].values() for op in path.values()]
    assert all(operation["summary"] for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', document.text))
    assert named <= document.json()["components"]["schemas"].keys()
    assets = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', api.get("/docs").text)
    assert [(a[:6], api.get(a).status_code) for a in assets] == [("/docs/", 200)] * 3


@pytest.mark.parametrize(("unknown", "listed"), [(2000, 20), (2001, 0)])
def test_a_great_many_faults_are_only_counted(api, unknown, listed):
    body = {"slug": "p"} | {f"key{n}": 0 for n in range(unknown)}
    error = api.post("/api/v1/projects", json=body).json()
    assert (error["error"], len(error["details"])) == ("invalid_request", listed)
    assert error["message"].startswith("key0: " if listed else "2,001 fields")


@pytest.mark.parametrize(
    ("path", "body", "advice"),
    [
        ("/api/v1/jobs?kinds=import", None, "kinds: This name is unknown. Use kind."),
        ("/api/v1/jobs?colour=red", None, "dataset_id, kind, status"),
        (
            "/api/v1/annotation-definitions",
            {"titel": "T"},
            "titel: This name is unknown. Use title",
        ),
    ],
)
def test_an_unknown_name_is_told_the_known_ones(api, path, body, advice):
    answer = api.post(path, json=body) if body else api.get(path)
    assert answer.status_code == 400
    assert advice in answer.json()["message"]
