import json

from sqlalchemy import select

from app.accounts.models import ApiKey
from tests.support.api import Api, ok, refused


def test_a_key_is_printed_once_stored_hashed_and_ends_when_revoked(stack):
    [key] = stack.run("keys", "create", "search-team", "--scope", "read").stdout.splitlines()
    listed = stack.run("keys", "list", "--json").stdout
    [entry] = (entry for entry in json.loads(listed) if entry["owner"] == "search-team")
    with stack.db.read() as session:
        stored = session.execute(select(ApiKey.__table__).filter_by(id=entry["id"])).one()
    assert key not in listed + str(stored)

    with Api(stack.url, "search-team", key) as api:
        ok(api.get("/api/v1/projects"))
        assert refused(api.post("/api/v1/projects", json={"slug": "a"})) == (403, "forbidden")
        assert stack.run("keys", "revoke", entry["id"]).returncode == 0
        assert refused(api.get("/api/v1/projects")) == (401, "unauthorized")


def test_another_owners_job_is_as_unknown_as_one_that_never_was(stack, api):
    job = ok(api.send_file("anchor,positive\nq,a\n"))
    for stranger in (stack.client(), stack.client(api.owner, "feedback")):
        assert refused(stranger.get(f"/api/v1/jobs/{job['id']}")) == (404, "not_found")
        assert stranger.everything("/api/v1/jobs") == []
