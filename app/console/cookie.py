"""The session cookie, and the token that shows that a request with it came from a console page."""

import hmac

from flask import Response, request

from app.accounts.service import Caller
from app.console import tickets
from app.core.errors import Forbidden
from app.db.engine import Database
from app.http.routing import part

CSRF_HEADER = "X-CSRF-Token"


def signed_in_caller() -> Caller | None:
    if not (secret := session_secret()):
        return None
    with part(Database).read() as session:
        caller = tickets.session_caller(session, secret)
    # SameSite is not enough: another port or a sibling domain counts as the same site.
    if caller and request.method not in ("GET", "HEAD"):
        sent = request.headers.get(CSRF_HEADER, "")
        if not hmac.compare_digest(sent.encode(), csrf_token().encode()):
            raise Forbidden("This request did not come from a current console page. Reload it.")
    return caller


def session_secret() -> str:
    return request.cookies.get(_name(), "")


def csrf_token() -> str:
    return hmac.new(session_secret().encode(), b"csrf", "sha256").hexdigest()


def remember(response: Response, secret: str) -> None:
    # Behind a proxy that ends TLS, only the browser's own Origin tells of it.
    secure = request.is_secure or (request.origin or "").startswith("https://")
    response.set_cookie(
        _name(), secret, tickets.SESSION_LIFE, secure=secure, httponly=True, samesite="Lax"
    )


def forget(response: Response) -> None:
    response.delete_cookie(_name(), httponly=True, samesite="Lax")


def _name() -> str:
    """Cookies ignore ports, so two installs on one host would sign each other out."""
    port = request.host.rpartition(":")[2]
    return f"feedline_{port}" if port.isdecimal() else "feedline"
