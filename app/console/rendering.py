"""Pages under a strict policy, and their assets."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, render_template, send_from_directory

blueprint = Blueprint("assets", __name__, template_folder="templates")

STATIC = Path(__file__).with_name("static")
YEAR = 365 * 24 * 3600

_HEADERS = {
    # With Trusted Types on and no policy allowed, no script can turn a string into markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def render(template: str, status: int = 200, **context: Any) -> Response:
    page = render_template(template, assets=f"/assets/{_version()}", files=_files, **context)
    return Response(page, status, _HEADERS)


@blueprint.get("/assets/<version>/<path:name>")
def asset(version: str, name: str) -> Response:
    """While a deploy is under way, a process may be asked for another version than its own."""
    return send_from_directory(STATIC, name, max_age=YEAR if version == _version() else 0)


@cache
def _files(pattern: str) -> list[str]:
    return sorted(path.relative_to(STATIC).as_posix() for path in STATIC.glob(pattern))


@cache
def _version() -> str:
    contents = b"".join((STATIC / name).read_bytes() for name in _files("**/*.*"))
    return hashlib.sha256(contents).hexdigest()[:12]
