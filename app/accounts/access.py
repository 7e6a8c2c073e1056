"""Checks the key of every request to a route that is not public."""

from collections.abc import Callable

from flask import current_app, g, request

from app.accounts.service import Caller, find_caller
from app.core.errors import Forbidden, Unauthorized
from app.db.engine import Database
from app.http.capacity import Capacity
from app.http.routing import Route, part, provider


def check_access(signed_in: Callable[[], Caller | None]) -> None:
    """`signed_in` tells who sent a request that has no key: a console session, or nobody."""
    route = current_app.view_functions.get(request.endpoint or "")
    if not isinstance(route, Route) or not route.scopes:
        return
    in_console = None if "Authorization" in request.headers else signed_in()
    g.caller = caller = in_console or _identify()
    if caller.scope not in route.scopes:
        raise Forbidden(
            f"This key's scope is '{caller.scope}'. "
            f"Use a key with the scope {' or '.join(map(repr, sorted(route.scopes)))}."
        )
    part(Capacity).admit(caller.key_id, caller.owner_id)


@provider()
def current_caller() -> Caller:
    caller: Caller = g.caller
    return caller


def _identify() -> Caller:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthorized("Send an API key in the header 'Authorization: Bearer KEY'.")
    with part(Capacity).unidentified(), part(Database).read() as session:
        caller = find_caller(session, key.strip())
    if caller is None:
        raise Unauthorized("This API key is wrong or revoked. `feedline keys create` makes one.")
    return caller
