"""Gives each request an id, a line in the log, and its place in the metrics."""

import re
import secrets
import time

import structlog
from flask import Flask, Response, g, request
from prometheus_client import Counter, Histogram

from app.core import metrics
from app.core.runtime import Runtime
from app.http.routing import part

log = structlog.get_logger()

_PROXYS_ID = re.compile(r"[\w.:=+/-]{1,128}", re.ASCII)
_PROBES = {"/healthz", "/readyz", "/metrics"}

_ANSWERS = Counter(
    "feedline_requests",
    "Answered requests.",
    ["route", "status"],
    registry=metrics.REGISTRY,
)
_SECONDS = Histogram(
    "feedline_request_seconds",
    "The time until an answer began, with any upload and any wait that was asked for.",
    ["route"],
    buckets=[0.005, 0.025, 0.1, 0.25, 1, 5, 30],
    registry=metrics.REGISTRY,
)


def observe_requests(app: Flask) -> None:
    """Call it before adding any hook that can refuse a request."""
    app.before_request(_begin)
    app.after_request(_end)


def _begin() -> None:
    given = request.headers.get("X-Request-Id", "")
    g.request_id = given if _PROXYS_ID.fullmatch(given) else secrets.token_hex(8)
    g.began = time.monotonic()
    structlog.contextvars.clear_contextvars()
    structlog.contextvars.bind_contextvars(request_id=g.request_id)


def _end(response: Response) -> Response:
    response.headers["X-Request-Id"] = g.request_id
    # The rule and never the path, which holds owners' names and ids of their making.
    rule, status = request.url_rule, response.status_code
    if rule and rule.rule in _PROBES and status == 200:
        return response
    route, seconds = rule.endpoint if rule else "unknown", time.monotonic() - g.began
    _ANSWERS.labels(route, status).inc()
    _SECONDS.labels(route).observe(seconds)
    metrics.keep_saving(part(Runtime))
    who = {"owner": g.caller.owner_slug, "key_id": g.caller.key_id} if "caller" in g else {}
    log.info("request", route=route, status=status, seconds=round(seconds, 4), **who)
    return response
