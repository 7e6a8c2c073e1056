"""Turns whatever a request raises into the error object."""

from typing import Any

import orjson
import structlog
from flask import Flask, Response, request
from obstore.exceptions import BaseError as StorageError
from sqlalchemy import exc
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from app.core.errors import FeedlineError, NotFound, Unavailable

log = structlog.get_logger()


def answer_failures(app: Flask) -> None:
    app.register_error_handler(FeedlineError, _refusal)
    app.register_error_handler(HTTPException, _http_error)
    for away in (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
        app.register_error_handler(away, _database_away)
    for away_too in (StorageError, OSError):
        app.register_error_handler(away_too, _storage_away)
    app.register_error_handler(Exception, _unexpected)


def error_response(body: dict[str, Any], status: int, headers: Any = None) -> Response:
    return Response(orjson.dumps(body), status, headers, content_type="application/json")


def _refusal(error: FeedlineError) -> Response:
    return error_response(error.body(), error.status, error.headers)


def _http_error(error: HTTPException) -> Response:
    if error.code == 404:
        return _refusal(NotFound("Nothing is at this path. /docs lists the routes."))
    code, message = error.name.lower().replace(" ", "_"), error.description
    if isinstance(error, MethodNotAllowed):
        message = f"This path takes only {', '.join(sorted(error.valid_methods or ()))}."
    body: dict[str, Any] = {"error": code, "message": message, "details": []}
    return error_response(body, error.code or 500, error.get_headers())


def _database_away(error: Exception) -> Response:
    log.warning("database away", cause=str(getattr(error, "orig", error)))
    return _refusal(Unavailable("The database cannot be reached or is full. Try again shortly."))


def _storage_away(error: Exception) -> Response:
    log.warning("storage away", cause=str(error))
    return _refusal(Unavailable("File storage cannot be reached or is full. Try again shortly."))


def _unexpected(error: Exception) -> Response:
    log.error("request failed", endpoint=request.endpoint, exc_info=error)
    message = "Feedline met a fault of its own. The server's log has the cause."
    return error_response({"error": "internal_error", "message": message, "details": []}, 500)
