"""Sessions and one-time sign-in links. Each works only while the key behind it does."""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, delete
from sqlalchemy.orm import Session

from app.accounts.models import ApiKey
from app.accounts.service import LIVE_CALLERS, Caller, digest_of
from app.console.models import Ticket
from app.db.dialect import Now

SESSION_LIFE = timedelta(days=14)
LINK_LIFE = timedelta(hours=1)


def open_session(session: Session, caller: Caller) -> str:
    return _issue(session, caller, SESSION_LIFE, is_link=False)


def session_caller(session: Session, secret: str) -> Caller | None:
    return _caller(session, _is_valid(secret, is_link=False))


def close_session(session: Session, secret: str) -> None:
    session.execute(delete(Ticket).where(Ticket.digest == digest_of(secret)))


def sign_in_link(session: Session, caller: Caller, url: str) -> str:
    """The secret is the fragment, which reaches no log and is not spent by a link preview."""
    return f"{url}/sign-in#{_issue(session, caller, LINK_LIFE, is_link=True)}"


def spend_link(session: Session, secret: str) -> Caller | None:
    valid = _is_valid(secret, is_link=True)
    caller = _caller(session, valid)
    was_first = session.scalar(delete(Ticket).where(valid).returning(Ticket.key_id))
    return caller if was_first else None


def _issue(session: Session, caller: Caller, life: timedelta, *, is_link: bool) -> str:
    session.execute(delete(Ticket).where(Ticket.expires_at < Now()))
    secret, end = secrets.token_urlsafe(24), Now(life.total_seconds())
    session.add(
        Ticket(digest=digest_of(secret), key_id=caller.key_id, is_link=is_link, expires_at=end)
    )
    return secret


def _is_valid(secret: str, *, is_link: bool) -> ColumnElement[bool]:
    named = (Ticket.digest == digest_of(secret)) & (Ticket.is_link == is_link)
    return named & (Ticket.expires_at > Now())


def _caller(session: Session, ticket: ColumnElement[bool]) -> Caller | None:
    callers = LIVE_CALLERS.join(Ticket, Ticket.key_id == ApiKey.id)
    found = session.execute(callers.where(ticket)).first()
    return Caller(*found) if found else None
