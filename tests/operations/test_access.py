"""Every route in the URL map, asked by those who may not: nothing leaks and nothing changes."""

import re
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from app.accounts.service import revoke_key
from app.db.tables import Base
from tests.operations.walk import all_that_shows, harmless_first, stops
from tests.support.api import ok
from tests.support.workspace import Workspace

# The rules are stated here, apart from the routes' own, so that a slip in those shows.
PUBLIC = r"GET /(healthz|readyz|openapi.json|docs.*|assets/.*|sign-in)|POST /sign-(in|out)"
FOR_FEEDBACK_KEYS = (
    r"POST .*/(retrieval-events|signals|spans|traces|evaluations|annotation|annotation-batches)"
    r"|DELETE .*/annotation|GET /api/v1/jobs.*"
)
FOR_REVIEW_KEYS = (
    r"(POST|DELETE) .*/(annotation|annotation-batches)|PUT .*/review|POST .*/(next|done|skip)"
)
FOR_WRITE_KEYS_ALONE = r"GET (/api/v1)?/webhooks.*|GET (/api/v1)?/keys"
DATASET_IDS = ["example_id", "version_id", "event_id", "import_id", "from"]
PROJECT_IDS = [*DATASET_IDS, "dataset_id", "tag_id", "upload_id"]
OWNER_IDS = [*PROJECT_IDS, "owner_slug", "project_slug", "project", "slug", "job_id", "log_id"]
OWNER_IDS += ["trace_id", "span_id", "key", "parent_annotation_id", "key_id", "queue_id", "item_id"]
OWNER_IDS += ["webhook_id"]
RESTLESS_TABLES = {"workers", "metric_totals"}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def stack(request, make_stack):
    """Of its own, so that any change in the database is one that these tests made."""
    with make_stack(request.param, api_processes=1) as stack:
        yield stack.serve()


@pytest.fixture(scope="module")
def routes(stack):
    found = [stop for stop in stops(stack.runtime.settings) if not re.fullmatch(PUBLIC, stop.name)]
    assert len(found) > 70
    return found


@pytest.fixture(scope="module")
def theirs(stack):
    return Workspace(stack.client())


def ask(api, request, hidden=None):
    """The answer, which holds nothing of the `hidden` workspace that the request did not."""
    answer = api.request(**request, headers={"Prefer": "wait=30, handling=strict"})
    assert answer.status_code < 500, (request, answer.text)
    if hidden:
        texts = {text for text in hidden.ids.values() if isinstance(text, str)} - {api.owner}
        told = f"{answer.headers} {answer.text}"
        leaked = [text for text in texts | {hidden.secret} if text in told]
        assert all(text in str(request) for text in leaked), (request, answer.text)
    return answer


def signed_in(api):
    """The same caller, with a console session in the key's place."""
    ok(api.post("/sign-in", json={"key": api.key}), 204)
    del api.headers["Authorization"]
    api.headers["X-CSRF-Token"] = re.search(r"[0-9a-f]{64}", api.get("/").text)[0]
    return api


@contextmanager
def unchanged(look):
    before = look()
    yield
    assert look() == before


def every_row(stack):
    tables = [table for name, table in Base.metadata.tables.items() if name not in RESTLESS_TABLES]
    with stack.db.snapshot() as session:
        rows = {table.name: sorted(map(repr, session.execute(select(table)))) for table in tables}
    return rows, sorted(stack.runtime.storage.folder.rglob("*"))


def test_the_owner_is_let_through_so_the_refusals_below_are_about_access(stack, routes):
    own = Workspace(stack.client(name="lead"))
    pages = signed_in(stack.client(own.api.owner))
    for stop in sorted(routes, key=harmless_first):
        requests = stop.requests(own.ids)
        for request in requests[:1] if stop.method == "DELETE" else requests:
            answer = ask(own.api if stop.operation else pages, request)
            assert answer.is_success or answer.status_code == 409, (request, answer.text)
        if stop.path.endswith("/archive"):
            ok(own.api.post(f"{own.dataset}/unarchive"))


def test_no_key_and_a_revoked_key_get_nothing(stack, routes, theirs):
    nobody, revoked = stack.client(), stack.client(theirs.api.owner)
    del nobody.headers["Authorization"]
    signed_out = signed_in(stack.client(theirs.api.owner))
    with stack.db.write() as session:
        revoke_key(session, revoked.key)
        revoke_key(session, signed_out.key)
    with unchanged(lambda: every_row(stack)):
        for stop in routes:
            for api in (nobody, revoked, signed_out):
                answer = ask(api, stop.request(theirs.ids), theirs)
                sent_away = answer.headers.get("Location", "").startswith("/sign-in")
                assert answer.status_code == 401 or (sent_away and not stop.operation), stop


def test_a_read_key_cannot_write(stack, routes, theirs):
    reader, in_console = (stack.client(theirs.api.owner, "read") for _ in range(2))
    signed_in(in_console)
    with unchanged(lambda: every_row(stack)):
        for stop in routes:
            answer = ask(in_console, stop.request(theirs.ids))
            assert answer.status_code == (200 if _only_reads(stop) else 403), stop
            if stop.operation and not _only_reads(stop):
                assert ask(reader, stop.request(theirs.ids)).status_code == 403, stop


def test_a_review_key_reads_and_reviews_and_does_nothing_else(stack, routes):
    theirs = Workspace(stack.client())
    reviewer = signed_in(stack.client(theirs.api.owner, "review", "ana"))
    allowed = [stop for stop in routes if re.fullmatch(FOR_REVIEW_KEYS, stop.name)]
    with unchanged(lambda: every_row(stack)):
        for stop in routes:
            if stop not in allowed:
                answer = ask(reviewer, stop.request(theirs.ids))
                assert answer.status_code == (200 if _only_reads(stop) else 403), stop
    for stop in allowed:
        assert ask(reviewer, stop.request(theirs.ids)).is_success, stop


def _only_reads(stop):
    return stop.method == "GET" and not re.fullmatch(FOR_WRITE_KEYS_ALONE, stop.name)


def test_a_feedback_key_reads_nothing_and_only_sends_feedback(stack, routes):
    theirs = Workspace(stack.client())
    sender = stack.client(theirs.api.owner, "feedback")
    allowed = [stop for stop in routes if re.fullmatch(FOR_FEEDBACK_KEYS, stop.name)]
    with unchanged(lambda: every_row(stack)):
        for stop in routes:
            if stop not in allowed:
                answer = ask(sender, stop.request(theirs.ids), theirs)
                assert answer.status_code == (403 if stop.operation else 302), stop
    # Reads first: a job that the key has sent shows it the project that it named.
    for stop in sorted(allowed, key=lambda stop: stop.method != "GET"):
        assert ask(sender, stop.request(theirs.ids), theirs).status_code != 403, stop


@pytest.mark.parametrize("in_console", [False, True])
def test_another_owner_finds_nothing(stack, routes, theirs, in_console):
    stranger = signed_in(stack.client()) if in_console else stack.client()
    with unchanged(lambda: every_row(stack)):
        for stop in routes:
            if stop.path_parts or stop.method == "GET":
                answer = ask(stranger, stop.request(theirs.ids), theirs)
                assert answer.status_code == 404 or not (stop.operation and stop.path_parts), stop
    # These write to the stranger's own workspace, though under the same names.
    with unchanged(lambda: all_that_shows(theirs, routes)):
        for stop in routes:
            if stop.method != "GET" and not stop.path_parts:
                answer = ask(stranger, stop.request(theirs.ids))
                assert theirs.secret not in answer.text, stop


@pytest.mark.parametrize("other", ["owner", "project", "dataset"])
def test_an_id_from_elsewhere_is_as_good_as_an_unknown_one(stack, routes, theirs, other):
    """One id at a time, in the path, the query or the body, among the caller's own."""
    api = stack.client(None if other == "owner" else theirs.api.owner)
    own = Workspace(api, beside=theirs if other == "dataset" else None)
    names, within = {
        "owner": (OWNER_IDS, "/"),
        "project": (PROJECT_IDS, "/{project_slug}/"),
        "dataset": (DATASET_IDS, "/{dataset_id}"),
    }[other]
    asked = [stop for stop in routes if stop.operation and within in stop.path]
    watched = "/api/" if other == "owner" else "/{dataset_id}/"
    with unchanged(lambda: all_that_shows(theirs, routes, watched)):
        for stop in sorted(asked, key=harmless_first):
            for name in names:
                _compare_with_unknown(own, stop, name, theirs)


def _compare_with_unknown(own, stop, name, theirs):
    foreign = theirs.ids[name]
    nowhere = foreign + 10**9 if isinstance(foreign, int) else foreign[:-4] + "0000"
    first, second = (stop.request(own.ids | {name: one}, name) for one in (foreign, nowhere))
    # A name that the caller chooses is its own once it has sent it.
    coined = stop.method == "POST" and isinstance(foreign, str) and "parent" not in name
    if first == second or (coined and name not in stop.path_parts):
        return
    answers = [ask(own.api, request) for request in (first, second)]
    assert theirs.secret not in answers[0].text, first
    assert _gist(answers[0]) == _gist(answers[1]), first
    assert name not in stop.path_parts or answers[0].status_code == 404, first


def _gist(answer):
    if answer.headers["Content-Type"] != "application/json" or not answer.content:
        return answer.status_code, answer.content
    body = answer.json()
    return answer.status_code, *map(body.get, ["error", "data", "total_count", "counts"])
