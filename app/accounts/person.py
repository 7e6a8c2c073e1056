"""A person who is being erased. Only a hash of their id is ever stored or compared."""

import re
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

from pydantic import BaseModel
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.accounts.models import ApiKey

_WORD_START = re.compile(r"(?<![^\W_]).")


def identity_hash(identity_id: str) -> bytes:
    return blake2b(identity_id.encode(errors="surrogatepass"), digest_size=8).digest()


def source_of(scope: str) -> str:
    """The source of what a key of this scope writes."""
    return "app" if scope == "feedback" else "reviewer"


class HashedId(BaseModel):
    hex: str
    length: int

    @classmethod
    def of(cls, identity_id: str) -> Self:
        return cls(hex=identity_hash(identity_id).hex(), length=len(identity_id))


@dataclass(frozen=True)
class Person:
    owner_id: int
    hash: bytes
    id_length: int
    spared: frozenset[str] = frozenset()  # the sources under which a key of this name writes

    @classmethod
    def of(cls, session: Session, owner_id: int, who: HashedId, *, reviewer: bool) -> Self:
        """An end user may have the id that is a key's name, and must not take its work along."""
        person = cls(owner_id, bytes.fromhex(who.hex), who.length)
        keys = session.execute(select(ApiKey.name, ApiKey.scope).filter_by(owner_id=owner_id))
        spared = {source_of(scope) for name, scope in keys if not reviewer and person.has_id(name)}
        return cls(owner_id, person.hash, who.length, frozenset(spared))

    def has_id(self, given: object) -> bool:
        """JSON may give an id as a number."""
        if not isinstance(given, str | int) or len(text := str(given)) != self.id_length:
            return False
        return identity_hash(text) == self.hash

    def wrote(self, identity_id: object, source: object) -> bool:
        return self.has_id(identity_id) and str(source) not in self.spared

    def is_named_in(self, text: str) -> bool:
        """As a whole word. For short texts: it hashes at every word."""
        spans = (
            (word.start(), word.start() + self.id_length) for word in _WORD_START.finditer(text)
        )
        return any(self.has_id(text[a:b]) and not text[b : b + 1].isalnum() for a, b in spans)


def unname_revoked_keys(session: Session, person: Person) -> None:
    """A live key keeps its name, since it cannot work without it."""
    revoked = select(ApiKey.id, ApiKey.name).filter_by(owner_id=person.owner_id)
    found = session.execute(revoked.where(ApiKey.revoked_at.is_not(None)))
    theirs = [key_id for key_id, name in found if person.has_id(name)]
    session.execute(update(ApiKey).where(ApiKey.id.in_(theirs)).values(name=None))
