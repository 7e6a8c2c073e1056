import hashlib
import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Row, bindparam, func, select, update
from sqlalchemy.orm import Session

from app.accounts.models import ApiKey, Owner
from app.core.errors import InvalidRequest, NotFound
from app.db.dialect import Now, upsert

SLUG_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"
SLUG_RULE = "up to 64 lower-case letters, digits, - and _, starting with a letter or digit"


class Caller(NamedTuple):
    """Who holds a key."""

    key_id: int
    scope: str
    owner_id: int
    owner_slug: str


LIVE_CALLERS = (
    select(ApiKey.id, ApiKey.scope, Owner.id, Owner.slug)
    .join_from(ApiKey, Owner)
    .where(ApiKey.revoked_at.is_(None))
)
_CALLER_BY_DIGEST = LIVE_CALLERS.where(ApiKey.digest == bindparam("digest"))


def ensure_owner(session: Session, slug: str) -> Owner:
    if not re.fullmatch(SLUG_PATTERN, slug):
        raise InvalidRequest(f"An owner's name is {SLUG_RULE}.")
    session.execute(upsert(session, Owner).values(slug=slug).on_conflict_do_nothing())
    return session.scalars(select(Owner).where(Owner.slug == slug)).one()


def create_key(session: Session, owner: Owner, scope: str) -> str:
    """The new key. Only its hash is stored, so this is the one time that it can be seen."""
    key = f"fl_{secrets.token_urlsafe(32)}"
    session.add(ApiKey(owner_id=owner.id, digest=digest_of(key), hint=key[:9], scope=scope))
    return key


def list_keys(session: Session) -> Sequence[Row[ApiKey, str]]:
    return session.execute(select(ApiKey, Owner.slug).join(Owner).order_by(ApiKey.id)).all()


def revoke_key(session: Session, id_or_key: str) -> int:
    is_id = re.fullmatch(r"[0-9]{1,18}", id_or_key)
    named = ApiKey.id == int(id_or_key) if is_id else ApiKey.digest == digest_of(id_or_key)
    revoke = update(ApiKey).values(revoked_at=func.coalesce(ApiKey.revoked_at, Now()))
    key_id: int | None = session.scalar(revoke.where(named).returning(ApiKey.id))
    if key_id is None:
        raise NotFound("There is no such key. `feedline keys list` shows their ids.")
    return key_id


def find_caller(session: Session, key: str) -> Caller | None:
    found = session.connection().execute(_CALLER_BY_DIGEST, {"digest": digest_of(key)}).first()
    return Caller(*found) if found else None


def digest_of(secret: str) -> bytes:
    """A quick hash is enough: a key has 256 random bits, so there is nothing to guess."""
    return hashlib.sha256(secret.encode()).digest()
