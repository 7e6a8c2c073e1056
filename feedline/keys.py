"""API keys, and links that sign a browser in to the console."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from .connection import Connection
from .results import Result

KEYS = "/api/v1/keys"

Scope = Literal["write", "read", "review", "feedback"]


class Key(Result):
    id: int
    name: str | None
    scope: Scope
    hint: str
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str

    def __repr__(self) -> str:
        """Without the secret, which would end up in logs."""
        return f"NewKey(id={self.id}, name={self.name!r}, scope={self.scope!r})"


class KeyCalls:
    connection: Connection

    def create_key(self, name: str | None = None, *, scope: Scope = "write") -> NewKey:
        """A key that annotates and reviews as `name`. Its `key` cannot be read again."""
        return NewKey(self.connection.send("POST", KEYS, {"name": name, "scope": scope}))

    def keys(self) -> Iterator[Key]:
        """Newest first, revoked ones too."""
        return map(Key, self.connection.pages(KEYS))

    def revoke_key(self, key_id: int) -> None:
        self.connection.send("DELETE", f"{KEYS}/{key_id:d}")

    def sign_in_link(self, key_id: int) -> str:
        """It signs one browser in as that key, within three days."""
        link = self.connection.send("POST", f"{KEYS}/{key_id:d}/sign-in-links", repeatable=True)
        return f"{self.connection.address.rstrip('/')}{link['path']}"
