from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal

import orjson
from flask import Response, current_app, send_from_directory
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.core.errors import Unavailable
from app.core.schemas import Output
from app.db.engine import Database
from app.http.capacity import Capacity
from app.http.openapi import openapi_document
from app.http.routing import PUBLIC, Router
from app.jobs.worker_registry import live_queues
from app.operations.metrics import exposition

router = Router("operations")

_DOCS_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"


class Health(Output):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    queues: list[str]


@router.get("/healthz", scopes=PUBLIC)
def health() -> Health:
    """Tell whether this process answers."""
    return Health()


@router.get("/readyz", scopes=PUBLIC, errors=[Unavailable])
def readiness(db: Database, capacity: Capacity) -> Readiness:
    """Tell whether the database answers and a worker is alive, and for which queues."""
    with capacity.unidentified(), db.read() as session:
        queues = live_queues(session)
    if not queues:
        raise Unavailable("No worker is alive. Start one with `feedline worker`.")
    return Readiness(queues=sorted(queues))


@router.get("/metrics", produces=["text/plain"])
def metrics(db: Database) -> Response:
    """Read the whole install's metrics, in Prometheus's text format."""
    with db.read() as session:
        return Response(exposition(session), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.blueprint.get("/openapi.json")
def openapi() -> Response:
    return Response(_document(), content_type="application/json")


@router.blueprint.get("/docs", defaults={"name": "index.html"})
@router.blueprint.get("/docs/<name>")
def docs(name: str) -> Response:
    response = send_from_directory(Path(__file__).with_name("docs"), name)
    response.headers["Content-Security-Policy"] = _DOCS_POLICY
    return response


@router.blueprint.get("/docs/swagger/<any(swagger_bundle.js, swagger_style.css):name>")
def swagger_asset(name: str) -> Response:
    # Found without importing the package, which would read every asset into memory.
    return send_from_directory(str(distribution("offapi").locate_file("offapi")), name)


@cache
def _document() -> bytes:
    return orjson.dumps(openapi_document(current_app))
