"""Sessions and one-time sign-in links, and the cookie that carries a session.

Each works only while the key behind it does.
"""

import hmac
import secrets
from datetime import timedelta

from flask import Response, request
from sqlalchemy import ColumnElement, delete
from sqlalchemy.orm import Session

from app.accounts.models import ApiKey
from app.accounts.service import LIVE_CALLERS, Caller, digest_of
from app.console.models import Ticket
from app.core.errors import Conflict, Forbidden
from app.db.dialect import Now
from app.db.engine import Database
from app.http.capacity import Capacity
from app.http.routing import READERS, part

SESSION_LIFE = timedelta(days=14)
LINK_LIFE = timedelta(hours=1)
INVITATION_LIFE = timedelta(days=3)  # a link that is sent to someone else waits longer
CSRF_HEADER = "X-CSRF-Token"


class KeyCannotSignIn(Conflict):
    """The key is revoked, or only sends feedback."""

    code = "key_cannot_sign_in"


def open_session(session: Session, caller: Caller) -> str:
    return _issue(session, caller.key_id, SESSION_LIFE, is_link=False)


def session_caller(session: Session, secret: str) -> Caller | None:
    return _caller(session, _is_valid(secret, is_link=False))


def close_session(session: Session, secret: str) -> None:
    session.execute(delete(Ticket).where(Ticket.digest == digest_of(secret)))


def sign_in_link(session: Session, caller: Caller, url: str) -> str:
    return url + _link_path(session, caller.key_id, LINK_LIFE)


def invitation_path(session: Session, key_id: int) -> str:
    """A sign-in link to send to someone else, without the server's address."""
    found = session.execute(LIVE_CALLERS.where(ApiKey.id == key_id)).first()
    if found is None or found.scope not in READERS:
        raise KeyCannotSignIn("Only a live 'write', 'review' or 'read' key can sign in. Pick one.")
    return _link_path(session, key_id, INVITATION_LIFE)


def _link_path(session: Session, key_id: int, life: timedelta) -> str:
    """The secret is the fragment, which reaches no log and is not spent by a link preview."""
    return f"/sign-in#{_issue(session, key_id, life, is_link=True)}"


def link_caller(session: Session, secret: str) -> Caller | None:
    return _caller(session, _is_valid(secret, is_link=True))


def spend_link(session: Session, secret: str) -> Caller | None:
    valid = _is_valid(secret, is_link=True)
    caller = _caller(session, valid)
    was_first = session.scalar(delete(Ticket).where(valid).returning(Ticket.key_id))
    return caller if was_first else None


def _issue(session: Session, key_id: int, life: timedelta, *, is_link: bool) -> str:
    session.execute(delete(Ticket).where(Ticket.expires_at < Now()))
    secret, end = secrets.token_urlsafe(24), Now(life.total_seconds())
    session.add(Ticket(digest=digest_of(secret), key_id=key_id, is_link=is_link, expires_at=end))
    return secret


def _is_valid(secret: str, *, is_link: bool) -> ColumnElement[bool]:
    named = (Ticket.digest == digest_of(secret)) & (Ticket.is_link == is_link)
    return named & (Ticket.expires_at > Now())


def _caller(session: Session, ticket: ColumnElement[bool]) -> Caller | None:
    callers = LIVE_CALLERS.join(Ticket, Ticket.key_id == ApiKey.id)
    found = session.execute(callers.where(ticket)).first()
    return Caller(*found) if found else None


def signed_in_caller() -> Caller | None:
    if not (secret := session_secret()):
        return None
    with part(Capacity).unidentified(), part(Database).read() as session:
        caller = session_caller(session, secret)
    # SameSite is not enough: another port or a sibling domain counts as the same site.
    if caller and request.method not in ("GET", "HEAD"):
        sent = request.headers.get(CSRF_HEADER, "")
        if not hmac.compare_digest(sent.encode(), csrf_token().encode()):
            raise Forbidden("This request did not come from a current console page. Reload it.")
    return caller


def session_secret() -> str:
    return request.cookies.get(_cookie_name(), "")


def csrf_token() -> str:
    return hmac.new(session_secret().encode(), b"csrf", "sha256").hexdigest()


def remember(response: Response, secret: str) -> None:
    # Behind a proxy that ends TLS, only the browser's own Origin tells of it.
    secure = request.is_secure or (request.origin or "").startswith("https://")
    response.set_cookie(
        _cookie_name(), secret, SESSION_LIFE, secure=secure, httponly=True, samesite="Lax"
    )


def forget(response: Response) -> None:
    response.delete_cookie(_cookie_name(), httponly=True, samesite="Lax")


def _cookie_name() -> str:
    """Cookies ignore ports, so two installs on one host would sign each other out."""
    port = request.host.rpartition(":")[2]
    return f"feedline_{port}" if port.isdecimal() else "feedline"
