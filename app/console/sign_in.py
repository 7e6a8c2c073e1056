"""Signing in, with a key or a one-time link, and out."""

from flask import Blueprint, Response, request
from sqlalchemy.orm import Session

from app.accounts.service import Caller, find_caller
from app.console import cookie, tickets
from app.console.rendering import render
from app.core.errors import Forbidden, InvalidRequest, Unauthorized
from app.core.schemas import Input
from app.core.settings import Limits
from app.db.engine import Database
from app.http.bodies import parse_json, read_body
from app.http.routing import READERS, part

blueprint = Blueprint("sign_in", __name__)


class Credentials(Input):
    key: str = ""
    link: str = ""


@blueprint.get("/sign-in")
def form() -> Response:
    return render("sign_in.html", title="Sign in", signed_in=bool(cookie.signed_in_caller()))


@blueprint.post("/sign-in")
def sign_in() -> Response:
    # Another site's page can post a form here, but not JSON.
    if request.mimetype != "application/json":
        raise InvalidRequest("Send the key as JSON, as the page at /sign-in does.")
    given = parse_json(Credentials, read_body(part(Limits)), part(Limits))
    response = Response(status=204)
    with part(Database).write() as session:
        cookie.remember(response, tickets.open_session(session, _holder(session, given)))
        tickets.close_session(session, cookie.session_secret())  # or signing out would miss it
    return response


@blueprint.post("/sign-out")
def sign_out() -> Response:
    response = Response(status=204)
    if cookie.signed_in_caller():
        with part(Database).write() as session:
            tickets.close_session(session, cookie.session_secret())
        cookie.forget(response)
    return response


def _holder(session: Session, given: Credentials) -> Caller:
    if given.link:
        caller = tickets.spend_link(session, given.link)
        refusal = "This link has been used or is over an hour old. Sign in with an API key."
    else:
        caller = find_caller(session, given.key.strip())
        refusal = "This API key is wrong or revoked. `feedline keys create` makes one."
    if caller is None:
        raise Unauthorized(refusal)
    if caller.scope not in READERS:
        raise Forbidden("This key can only send feedback. Use a 'write' or a 'read' key.")
    return caller
