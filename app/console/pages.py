"""The address of each page. `page` names its script, in static/pages."""

from typing import Any

from flask import Blueprint, Response, g, redirect, request, url_for
from werkzeug import Response as AnyResponse

from app.console import cookie
from app.console.rendering import render
from app.core.errors import NotFound
from app.datasets import projects, service
from app.db.engine import Database
from app.http.routing import part

blueprint = Blueprint("console", __name__)

DATASET = "/projects/<slug>/datasets/<id:dataset_id>"
TABS = {
    "pairs": "Pairs",
    "imports": "Import",
    "reviews": "Search review",
    "playground": "Playground",
    "audit": "Audit",
    "versions": "Versions",
}


@blueprint.before_request
def require_sign_in() -> AnyResponse | None:
    if caller := cookie.signed_in_caller():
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
        projects.default_dataset(session, g.caller, g.caller.owner_slug, slug)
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


@blueprint.get("/<any(traces, logs, annotations, definitions, jobs):page>")
def listing(page: str) -> Response:
    return _frame(page, page.capitalize())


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


def _frame(page: str, title: str, template: str = "frame.html", **context: Any) -> Response:
    context = {"section": page, "given": {}, **context}
    return render(
        template, page=page, title=title, caller=g.caller, csrf=cookie.csrf_token(), **context
    )
