"""`feedline keys`. It works on the database itself, so run it where the settings are."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cli.local import advertised_url
from cli.terminal import AsJson, say, say_json, say_table

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


class Scope(StrEnum):
    WRITE = "write"
    READ = "read"
    REVIEW = "review"
    FEEDBACK = "feedback"


@commands.command()
def create(
    owner: Annotated[str, typer.Argument(help="Whose data it opens. Made if new.")],
    scope: Annotated[Scope, typer.Option(help="What it may do.")] = Scope.WRITE,
    name: Annotated[str | None, typer.Option(help="Who it annotates and reviews as.")] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from app.accounts.service import create_key, ensure_owner

    if scope == Scope.REVIEW and name is None:
        raise typer.BadParameter("A review key needs its reviewer's name.", param_hint="--name")
    with _transaction() as session:
        key = create_key(session, ensure_owner(session, owner), scope.value, name)
    say(key)


@commands.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, by their first characters."""
    from app.accounts import service

    header = ("id", "owner", "name", "scope", "hint", "created_at", "revoked_at")
    with _transaction() as session:
        rows = [
            (
                key.id,
                owner,
                key.name,
                key.scope,
                key.hint,
                _time(key.created_at),
                _time(key.revoked_at),
            )
            for key, owner in service.list_keys(session)
        ]
    if as_json:
        say_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        say_table(header, rows)


@commands.command()
def revoke(key: Annotated[str, typer.Argument(help="Its id, or the key itself.")]) -> None:
    """End a key, at once."""
    from app.accounts.service import revoke_key

    with _transaction() as session:
        key_id = revoke_key(session, key)
    say(f"Key {key_id} is revoked.")


@commands.command()
def link(
    key_id: Annotated[int, typer.Argument(metavar="ID", min=1, max=10**18, help="The key's id.")],
    url: Annotated[
        str, typer.Option(envvar="FEEDLINE_URL", help="Where its holder reaches Feedline.")
    ] = "",
) -> None:
    """Print a link that signs one browser in to the console as this key, within three days."""
    from app.console.sessions import invitation_path

    with _transaction() as session:
        path = invitation_path(session, key_id)
    say((url or advertised_url() or "http://127.0.0.1:8000").rstrip("/") + path)


def _time(instant: datetime | None) -> str | None:
    return f"{instant:%Y-%m-%dT%H:%M:%SZ}" if instant else None


@contextmanager
def _transaction() -> Iterator["Session"]:
    from cli.install import load_settings, open_database

    with open_database(load_settings()) as db, db.write() as session:
        yield session
