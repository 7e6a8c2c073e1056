"""Signing in, with a key or a one-time link, and out."""

from collections.abc import Callable
from datetime import datetime

from flask import Blueprint, Response, request
from pydantic import Field
from sqlalchemy.orm import Session

from app.accounts.routes import KEY
from app.accounts.service import Caller, find_caller, get_key
from app.console import sessions
from app.console.pages import render
from app.core.errors import Forbidden, InvalidRequest, Unauthorized
from app.core.schemas import Input, Output
from app.core.settings import Limits
from app.db import dialect
from app.db.engine import Database
from app.http.bodies import parse_json, read_body
from app.http.capacity import Capacity
from app.http.routing import READERS, Router, part

blueprint = Blueprint("sign_in", __name__)
router = Router("sign-in links")


class Credentials(Input):
    key: str = ""
    link: str = ""


class SignInLink(Output):
    path: str = Field(description="It follows the server's address.")
    expires_at: datetime


@router.post(f"{KEY}/sign-in-links", statuses=[201], errors=[sessions.KeyCannotSignIn])
def create_sign_in_link(db: Database, caller: Caller, key_id: int) -> SignInLink:
    """Make a link that signs one browser in to the console as this key, within three days."""
    with db.write() as session:
        path = sessions.invitation_path(session, get_key(session, caller.owner_id, key_id).id)
        return SignInLink(path=path, expires_at=dialect.now(session) + sessions.INVITATION_LIFE)


@blueprint.get("/sign-in")
def form() -> Response:
    return render("sign_in.html", title="Sign in", signed_in=bool(sessions.signed_in_caller()))


@blueprint.post("/sign-in")
def sign_in() -> Response:
    # Another site's page can post a form here, but not JSON.
    if request.mimetype != "application/json":
        raise InvalidRequest("Send the key as JSON, as the page at /sign-in does.")
    given = parse_json(Credentials, read_body(part(Limits)), part(Limits))
    # Anyone can send a wrong key, so it is refused before it can stand in line with writers.
    with part(Capacity).unidentified(), part(Database).read() as session:
        _holder(session, given, sessions.link_caller)
    response = Response(status=204)
    with part(Database).write() as session:
        caller = _holder(session, given, sessions.spend_link)
        sessions.remember(response, sessions.open_session(session, caller))
        sessions.close_session(session, sessions.session_secret())  # or signing out would miss it
    return response


@blueprint.post("/sign-out")
def sign_out() -> Response:
    response = Response(status=204)
    if sessions.signed_in_caller():
        with part(Database).write() as session:
            sessions.close_session(session, sessions.session_secret())
        sessions.forget(response)
    return response


def _holder(
    session: Session, given: Credentials, by_link: Callable[[Session, str], Caller | None]
) -> Caller:
    if given.link:
        caller = by_link(session, given.link)
        refusal = "This link has been used or has expired. Ask for another, or use an API key."
    else:
        caller = find_caller(session, given.key.strip())
        refusal = "This API key is wrong or revoked. `feedline keys create` makes one."
    if caller is None:
        raise Unauthorized(refusal)
    if caller.scope not in READERS:
        raise Forbidden("This key can only send feedback. Use a 'write', 'review' or 'read' key.")
    return caller
