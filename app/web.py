"""Wires the features into one Flask app."""

from functools import partial

from flask import Flask, Response

from app.accounts import routes as key_routes
from app.accounts.access import check_access
from app.annotations import routes as annotation_routes
from app.audits import routes as audit_routes
from app.console import pages, sign_in
from app.console.sessions import signed_in_caller
from app.core.runtime import Runtime
from app.core.settings import Limits, Settings
from app.core.storage import Storage
from app.corpus import routes as corpus_routes
from app.datasets import routes as dataset_routes
from app.db.engine import Database
from app.db.group_commit import GroupCommit
from app.deletion import routes as deletion_routes
from app.http.capacity import Capacity
from app.http.error_responses import answer_failures
from app.http.routing import CONVERTERS
from app.imports import routes as import_routes
from app.jobs import routes as job_routes
from app.jobs.intake import QueueLimit
from app.jobs.wakeups import Waker
from app.operations import routes as operation_routes
from app.operations.requests import observe_requests
from app.playground import routes as playground_routes
from app.queues import routes as queue_routes
from app.queues.deleting import FeedbackWithQueues
from app.searches import routes as search_routes
from app.traces import routes as span_routes
from app.traces.feedback import Feedback
from app.versions import routes as version_routes
from app.webhooks import routes as webhook_routes

ROUTERS = (
    dataset_routes.router,
    dataset_routes.pair_router,
    dataset_routes.tag_router,
    search_routes.router,
    import_routes.router,
    audit_routes.router,
    corpus_routes.router,
    playground_routes.router,
    version_routes.router,
    span_routes.router,
    annotation_routes.router,
    queue_routes.router,
    webhook_routes.router,
    deletion_routes.router,
    key_routes.router,
    sign_in.router,
    job_routes.router,
    operation_routes.router,
)


def create_app(settings: Settings) -> Flask:
    """It opens no connection and starts no thread, so the process may fork afterwards."""
    app, runtime = Flask("app", static_folder=None), Runtime(settings)
    capacity = Capacity(settings)
    app.extensions["parts"] = {
        Runtime: runtime,
        Database: runtime.db,
        GroupCommit: GroupCommit(runtime.db),
        Storage: runtime.storage,
        Limits: settings.limits,
        Capacity: capacity,
        QueueLimit: QueueLimit(settings.limits.max_queued_jobs),
        Waker: Waker(settings),
        Feedback: FeedbackWithQueues(),
    }
    app.url_map.converters.update(CONVERTERS)
    app.url_map.merge_slashes = False
    app.after_request(capacity.finish)  # the first runs last, so no hook can raise after it
    observe_requests(app)
    app.before_request(partial(check_access, signed_in_caller))
    app.after_request(_forbid_sniffing)
    answer_failures(app)
    for router in ROUTERS:
        app.register_blueprint(router.blueprint)
    for blueprint in (pages.blueprint, pages.assets, sign_in.blueprint):
        app.register_blueprint(blueprint)
    return app


def _forbid_sniffing(response: Response) -> Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
