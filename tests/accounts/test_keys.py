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


def test_keys_are_made_listed_and_revoked_over_http(stack, api):
    assert refused(api.post("/api/v1/keys", json={"scope": "review"})) == (400, "invalid_request")
    made = ok(api.post("/api/v1/keys", json={"scope": "review", "name": " Ana "}), 201)
    newest, own = api.everything("/api/v1/keys")
    assert (newest | {"key": made["key"]}, newest["name"], own["name"]) == (made, "Ana", None)
    as_ana = {"Authorization": f"Bearer {made['key']}"}
    ok(api.get("/api/v1/spans", headers=as_ana))
    link = ok(api.post(f"/api/v1/keys/{made['id']}/sign-in-links"))["path"].partition("#")[2]

    ok(api.delete(f"/api/v1/keys/{made['id']}"), 204)
    assert refused(api.get("/api/v1/spans", headers=as_ana)) == (401, "unauthorized")
    assert refused(api.post("/sign-in", json={"link": link})) == (401, "unauthorized")
    again = api.post(f"/api/v1/keys/{made['id']}/sign-in-links")
    assert refused(again) == (409, "key_cannot_sign_in")
