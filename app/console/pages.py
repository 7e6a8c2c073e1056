"""The console's pages and their assets. A page's `page` names its script, in static/pages."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    Response,
    g,
    redirect,
    render_template,
    request,
    send_from_directory,
    url_for,
)
from werkzeug import Response as AnyResponse

from app.console import sessions
from app.core.errors import Forbidden, NotFound
from app.datasets import service
from app.db.engine import Database
from app.http.routing import WRITERS, part

blueprint = Blueprint("console", __name__, template_folder="templates")
assets = Blueprint("assets", __name__)  # these need no session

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


DATASET = "/projects/<slug>/datasets/<id:dataset_id>"
TABS = {
    "pairs": "Pairs",
    "imports": "Import",
    "corpus": "Corpus",
    "reviews": "Search review",
    "playground": "Playground",
    "audit": "Audit",
    "versions": "Versions",
}


@blueprint.before_request
def require_sign_in() -> AnyResponse | None:
    if caller := sessions.signed_in_caller():
        g.caller = caller
        return None
    wanted = request.full_path.removesuffix("?")
    return redirect(url_for("sign_in.form", next=None if wanted == "/" else wanted))


@blueprint.errorhandler(NotFound)
def not_found(_error: NotFound) -> Response:
    return _frame("projects", "Not found", template="missing.html", status=404)


@blueprint.get("/")
def home() -> Response:
    return _frame("projects", "Datasets")


@blueprint.get("/projects/<slug>")
def project(slug: str) -> Response:
    with part(Database).read() as session:
        service.default_dataset(session, g.caller, g.caller.owner_slug, slug)
    return _frame("projects", "Datasets", given={"project": slug})


@blueprint.get(DATASET, defaults={"tab": "pairs"})
@blueprint.get(f"{DATASET}/<tab>")
def dataset(slug: str, dataset_id: int, tab: str) -> Response:
    if tab not in TABS:
        raise NotFound("A dataset has no such page.")
    with part(Database).read() as session:
        found = service.get_dataset(session, g.caller, g.caller.owner_slug, slug, dataset_id)
        [shown] = service.describe(session, [found])
    return _frame(
        tab,
        f"{TABS[tab]} · {shown.name}",
        template="dataset.html",
        section="projects",
        given={"project": slug, "dataset": dataset_id},
        dataset=shown,
        tabs=TABS,
    )


@blueprint.get("/<any(traces, logs, annotations, queues, definitions, jobs):page>")
def listing(page: str) -> Response:
    return _frame(page, page.capitalize())


@blueprint.get("/queues/<id:queue_id>")
def queue(queue_id: int) -> Response:
    return _frame("queue", "Queue", section="queues", given={"queue": queue_id})


@blueprint.get("/queues/<id:queue_id>/review")
def queue_review(queue_id: int) -> Response:
    return _frame("queue-review", "Review", section="queues", given={"queue": queue_id})


@blueprint.get("/keys")
def keys() -> Response:
    _require_writer("keys")
    return _frame("keys", "Keys")


@blueprint.get("/webhooks")
def webhooks() -> Response:
    _require_writer("webhooks")
    return _frame("webhooks", "Webhooks")


@blueprint.get("/webhooks/<id:webhook_id>")
def webhook(webhook_id: int) -> Response:
    _require_writer("webhooks")
    given = {"webhook": webhook_id}
    return _frame("webhook", f"Webhook {webhook_id}", section="webhooks", given=given)


@blueprint.get("/traces/span")
def span() -> Response:
    """Its ids are in the query: they can be any text, even `..`, which a browser would resolve."""
    return _frame("span", "Span", section="traces")


@blueprint.get("/logs/<id:log_id>")
def log(log_id: int) -> Response:
    return _frame("span", f"Log {log_id}", section="logs", given={"log": log_id})


@blueprint.get("/jobs/<id:job_id>")
def job(job_id: int) -> Response:
    return _frame("job", f"Job {job_id}", section="jobs", given={"job": job_id})


def _require_writer(things: str) -> None:
    if g.caller.scope not in WRITERS:
        raise Forbidden(f"Only a key with the scope 'write' manages {things}. Sign in with one.")


def _frame(page: str, title: str, template: str = "frame.html", **context: Any) -> Response:
    context = {"section": page, "given": {}, **context}
    return render(
        template, page=page, title=title, caller=g.caller, csrf=sessions.csrf_token(), **context
    )


def render(template: str, status: int = 200, **context: Any) -> Response:
    page = render_template(template, assets=f"/assets/{_version()}", files=_files, **context)
    return Response(page, status, _HEADERS)


@assets.get("/assets/<version>/<path:name>")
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
