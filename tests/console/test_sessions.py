"""Signing in, and what the cookie may do."""

import re

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from app.accounts.service import digest_of, find_caller, revoke_key
from app.console.models import Ticket
from app.console.sessions import sign_in_link
from app.db.dialect import Now
from tests.support.api import ok, refused

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"])


@pytest.fixture
def visitor(stack):
    with httpx.Client(base_url=stack.url, trust_env=False, timeout=30) as client:
        yield client


def signed_in(visitor, api):
    """The header that the console's scripts send."""
    ok(visitor.post("/sign-in", json={"key": api.key}))
    return {"X-CSRF-Token": re.search(r'data-csrf="(\w+)"', visitor.get("/").text)[1]}


def new_link(stack, api):
    with stack.db.write() as session:
        return sign_in_link(session, find_caller(session, api.key), stack.url).partition("#")[2]


def expire(stack, secret):
    with stack.db.write() as session:
        session.execute(
            update(Ticket).filter_by(digest=digest_of(secret)).values(expires_at=Now(-1))
        )


def test_the_cookie_is_hidden_from_scripts_and_is_not_the_key(visitor, api):
    cookie = visitor.post("/sign-in", json={"key": api.key}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and api.key not in cookie
    behind_tls = visitor.post(
        "/sign-in", json={"key": api.key}, headers={"Origin": "https://a.test"}
    )
    assert "Secure" in behind_tls.headers["Set-Cookie"] and "Secure" not in cookie


def test_a_change_by_cookie_needs_that_sessions_token(visitor, api):
    earlier, current = signed_in(visitor, api), signed_in(visitor, api)
    for headers in ({}, earlier, {"X-CSRF-Token": "é".encode()}):
        for path in ("/api/v1/projects", "/sign-out"):
            assert refused(visitor.post(path, json={"slug": "a"}, headers=headers))[0] == 403
    assert ok(visitor.get("/api/v1/projects"))["data"] == []
    ok(visitor.post("/api/v1/projects", json={"slug": "a"}, headers=current), 201)


def test_another_sites_form_cannot_sign_anyone_in(visitor, api):
    as_text = {"content": f'{{"key": "{api.key}"}}', "headers": {"Content-Type": "text/plain"}}
    assert refused(visitor.post("/sign-in", **as_text))[0] == 400
    assert not visitor.cookies


@on_both_databases
@pytest.mark.parametrize("ending", ["revoked", "expired", "signed out", "replaced"])
def test_a_session_ends(stack, visitor, api, ending):
    token = signed_in(visitor, api)
    [(name, secret)] = visitor.cookies.items()
    if ending == "revoked":
        with stack.db.write() as session:
            revoke_key(session, api.key)
    elif ending == "expired":
        expire(stack, secret)
    elif ending == "replaced":
        signed_in(visitor, api)
    else:
        ok(visitor.post("/sign-out", headers=token))
    kept = {"Cookie": f"{name}={secret}"}
    assert refused(visitor.get("/api/v1/jobs", headers=kept)) == (401, "unauthorized")
    assert visitor.get("/jobs", headers=kept).headers["Location"] == "/sign-in?next=/jobs"


def test_a_session_has_its_keys_scope_and_owner(stack, visitor, api):
    sender, reader = stack.client(scope="feedback"), stack.client(scope="read")
    assert refused(visitor.post("/sign-in", json={"key": sender.key}))[0] == 403
    token = signed_in(visitor, reader)
    assert refused(visitor.post("/api/v1/projects", json={"slug": "a"}, headers=token))[0] == 403
    theirs = f"/projects/default/datasets/{api.dataset.rpartition('/')[2]}"
    assert (visitor.get(api.dataset).status_code, visitor.get(theirs).status_code) == (404, 404)


@on_both_databases
def test_a_link_works_once_and_only_as_a_link(stack, visitor, api):
    link, old = new_link(stack, api), new_link(stack, api)
    expire(stack, old)
    as_cookie = {"Cookie": f"feedline_{stack.port}={link}"}
    assert visitor.get("/api/v1/jobs", headers=as_cookie).status_code == 401
    answers = [visitor.post("/sign-in", json={"link": one}) for one in (old, link, link)]
    assert [answer.status_code for answer in answers] == [401, 204, 401]


def test_pages_allow_only_their_own_scripts(visitor, api):
    signed_in(visitor, api)
    for path in ("/", "/sign-in", "/projects/none"):
        policy = visitor.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy


def test_the_link_that_serve_prints_opens_the_console(stack, new_tab):
    link = re.search(r"http://\S+/sign-in#\S+", stack.log.read_text())[0]
    first, second = new_tab(stack), new_tab(stack)
    expect(first.open(link).link("Default")).to_be_visible()
    second.expect_refusal(401)
    second.goto(link)
    expect(second.get_by_role("alert")).to_contain_text("has been used")


def test_signing_in_leads_back_to_the_page_that_was_asked_for(stack, api, new_tab):
    tab = new_tab(stack)
    tab.expect_refusal(401)
    tab.goto("/jobs?status=failed")
    for key, outcome in (("fl_wrong", "wrong or revoked"), (api.key, "No jobs match")):
        tab.get_by_label("API key").fill(key)
        tab.keyboard.press("Enter")
        expect(tab.main).to_contain_text(outcome)

    tab.button("Sign out").click()
    expect(tab.get_by_label("API key")).to_be_visible()
    tab.goto(f"/sign-in?next=//localhost:{stack.port}/jobs")
    tab.get_by_label("API key").fill(api.key)
    tab.keyboard.press("Enter")
    expect(tab.page).to_have_url(f"{stack.url}/")
