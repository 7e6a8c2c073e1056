import hashlib
import re
import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import Row, bindparam, func, select, update
from sqlalchemy.orm import Session

from app.accounts.models import ApiKey, Owner
from app.accounts.schemas import KeyIn, KeyOut, NewKey
from app.core.errors import Forbidden, InvalidRequest, NotFound
from app.db.dialect import Now, upsert
from app.http.pagination import PageQuery, fetch_page

SLUG_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"
SLUG_RULE = "up to 64 lower-case letters, digits, - and _, starting with a letter or digit"


class Caller(NamedTuple):
    """Who holds a key."""

    key_id: int
    scope: str
    owner_id: int
    owner_slug: str
    name: str | None = None

    def acting_as(self, identity_id: str | None) -> str | None:
        """Who a request speaks for: the `identity_id` that it gives, else the key's name."""
        if identity_id is None:
            return self.name
        if self.scope == "review" and identity_id != self.name:
            raise Forbidden(f'This key acts only as "{self.name}". Leave out identity_id.')
        return identity_id


_CALLERS = select(ApiKey.id, ApiKey.scope, Owner.id, Owner.slug, ApiKey.name).join_from(
    ApiKey, Owner
)
LIVE_CALLERS = _CALLERS.where(ApiKey.revoked_at.is_(None))
_CALLERS_BY_ID = _CALLERS.where(ApiKey.id.in_(bindparam("ids")))
_CALLER_BY_DIGEST = LIVE_CALLERS.where(ApiKey.digest == bindparam("digest"))


def ensure_owner(session: Session, slug: str) -> Owner:
    if not re.fullmatch(SLUG_PATTERN, slug):
        raise InvalidRequest(f"An owner's name is {SLUG_RULE}.")
    session.execute(upsert(session, Owner).values(slug=slug).on_conflict_do_nothing())
    return session.scalars(select(Owner).where(Owner.slug == slug)).one()


def create_key(session: Session, owner: Owner, scope: str, name: str | None = None) -> str:
    """The new key, for a caller that has the database in place of a key."""
    try:
        wanted = KeyIn.model_validate({"scope": scope, "name": name})
    except ValidationError as error:
        raise InvalidRequest.from_validation(error) from None
    return issue_key(session, owner.id, wanted).key


def issue_key(session: Session, owner_id: int, wanted: KeyIn) -> NewKey:
    """Only its hash is stored, so this is the one time that the key can be seen."""
    key = f"fl_{secrets.token_urlsafe(32)}"
    stored = ApiKey(owner_id=owner_id, digest=digest_of(key), hint=key[:9], **wanted.model_dump())
    session.add(stored)
    session.flush()
    return NewKey(key=key, **KeyOut.model_validate(stored).model_dump())


def get_key(session: Session, owner_id: int, key_id: int) -> ApiKey:
    key = session.scalar(select(ApiKey).filter_by(id=key_id, owner_id=owner_id))
    if key is None:
        raise NotFound(f"No key has the id {key_id}. Check it in the list of keys.")
    return key


def page_of_keys(
    session: Session, owner_id: int, query: PageQuery
) -> tuple[Sequence[ApiKey], str | None]:
    every = select(ApiKey).filter_by(owner_id=owner_id)
    return fetch_page(session, every, ApiKey.id, query, newest_first=True)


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


def callers_by_key(session: Session, key_ids: Collection[int]) -> dict[int, Caller]:
    """Revoked keys too: a job that was accepted still runs as its sender."""
    found = session.connection().execute(_CALLERS_BY_ID, {"ids": list(key_ids)})
    return {row[0]: Caller(*row) for row in found}


def caller_of_key(session: Session, key_id: int) -> Caller:
    return callers_by_key(session, [key_id])[key_id]


def digest_of(secret: str) -> bytes:
    """A quick hash is enough: a key has 256 random bits, so there is nothing to guess."""
    return hashlib.sha256(secret.encode()).digest()
