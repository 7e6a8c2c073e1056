"""Schemathesis, with sound and unsound requests: no 5xx, and no answer that the document lacks.

Making a request costs more than answering it, so each goes to both databases.
`FUZZ_EXAMPLES=200` digs deeper.
"""

import os

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.operations.walk import harmless_first
from tests.support.api import ok
from tests.support.receiver import shared_receiver
from tests.support.workspace import Workspace

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "10"))  # for each operation
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
CONTAINERS = {"owner_slug", "project_slug", "dataset_id"}


@pytest.mark.timeout(60 * EXAMPLES)
def test_every_answer_is_documented(shared_stack, subtests):
    workspaces = [Workspace(shared_stack(name).client()) for name in ("sqlite", "postgresql")]
    schema = schemathesis.openapi.from_dict(ok(workspaces[0].api.get("/openapi.json")))
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 60
    with requests.Session() as session:
        session.trust_env = False
        for operation in sorted(operations, key=harmless_first):
            with subtests.test(operation.label):
                fuzz(operation, workspaces, session)
            for workspace in workspaces if operation.path.endswith("/archive") else ():
                ok(workspace.api.post(f"{workspace.dataset}/unarchive"))
    for api in (workspace.api for workspace in workspaces):
        for job in map(api.ended, api.everything("/api/v1/jobs")):
            assert not job["error"] or job["error"]["error"] != "job_failed", job


def fuzz(operation, workspaces, session):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases, st.sampled_from(["all", "path", "containers"]))
    def answers_as_documented(case, real):
        for workspace in workspaces:
            put_real_ids(case, workspace.ids, real)
            keep_on_loopback(case)
            case.call_and_validate(
                base_url=str(workspace.api.base_url),
                session=session,
                headers={"Authorization": f"Bearer {workspace.api.key}"},
                checks=CHECKS,
                allow_redirects=False,
                timeout=60,
            )

    answers_as_documented()


def put_real_ids(case, ids, real):
    """Or nearly every answer would be 404."""
    in_path = {name: ids[name] for name in CONTAINERS} if real == "containers" else ids
    case.path_parameters = _swapped(case.path_parameters, in_path)
    if real == "all":
        case.query, case.body = _swapped(case.query, ids), _swapped(case.body, ids)


def keep_on_loopback(case):
    """The server would look up a made-up host, and might call it. So that text becomes a path."""
    if isinstance(case.body, dict) and isinstance(url := case.body.get("url"), str):
        case.body = case.body | {"url": f"{shared_receiver().url}/{url}"}


def _swapped(value, ids):
    if isinstance(value, list):
        return [_swapped(one, ids) for one in value]
    if isinstance(value, dict):
        return {name: ids.get(name) or _swapped(one, ids) for name, one in value.items()}
    return value


def test_the_http_servers_own_refusal_of_a_long_url_is_documented(api):
    answer = api.get("/api/v1/jobs", params={"kind": "x" * 9000})
    told = ok(api.get("/openapi.json"))["paths"]["/api/v1/jobs"]["get"]["responses"]
    assert answer.status_code == 414
    assert answer.headers["Content-Type"].partition(";")[0] in told["414"]["content"]
