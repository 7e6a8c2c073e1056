"""The OpenAPI 3.1 document, read from the routes' signatures."""

import inspect
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, Literal, get_args

from flask import Flask
from pydantic import BaseModel
from werkzeug.routing import Rule

from app.core.errors import (
    FeedlineError,
    Forbidden,
    InvalidRequest,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from app.core.schemas import MAX_ID, ErrorOut
from app.http.bodies import IncompleteBody
from app.http.routing import Route, hints

Schema = dict[str, Any]

_PATH_PART = re.compile(r"<(?:(\w+):)?(\w+)>")
_ID = {"type": "integer", "minimum": 1, "maximum": MAX_ID}
_TEXT = {"type": "string", "minLength": 1}
_BYTES: Schema = {"type": "string", "format": "binary"}
_FORM: Schema = {"type": "object", "properties": {"file": _BYTES}, "required": ["file"]}
_FROM_GUNICORN: Schema = {
    "414": {"description": "The URL is longer than about 8 KB.", "content": {"text/html": {}}}
}


def openapi_document(app: Flask) -> Schema:
    writer = _Writer()
    paths: dict[str, Schema] = defaultdict(dict)
    for rule in app.url_map.iter_rules():
        if isinstance(route := app.view_functions[rule.endpoint], Route):
            path = _PATH_PART.sub(r"{\2}", rule.rule)
            paths[path][route.method.lower()] = writer.operation(rule, route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Feedline", "version": version("feedline")},
        "paths": paths,
        "components": {
            "schemas": writer.schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Writer:
    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}

    def operation(self, rule: Rule, route: Route) -> Schema:
        summary, _, description = (inspect.getdoc(route.view) or "").partition("\n\n")
        if route.scopes:
            description += f"\n\nKey scopes: {', '.join(sorted(route.scopes))}."
        operation = {
            "operationId": route.view.__name__,
            "tags": [rule.endpoint.partition(".")[0]],
            "summary": summary,
            "description": description.strip(),
            "security": [{"key": []}] if route.scopes else [],
            "parameters": list(self._parameters(rule, route)),
            "responses": self._successes(route) | self._failures(rule, route) | _FROM_GUNICORN,
        }
        if content := self._request_content(route):
            operation["requestBody"] = {"content": content}
        return operation

    def _parameters(self, rule: Rule, route: Route) -> Iterator[Schema]:
        for converter, name in _PATH_PART.findall(rule.rule):
            schema = _ID if converter == "id" else _TEXT
            yield {"name": name, "in": "path", "required": True, "schema": schema}
        if model := hints(route.view).get("query"):
            query = self._schema(model, "validation")
            for name, schema in query["properties"].items():
                yield {
                    "name": name,
                    "in": "query",
                    "required": name in query.get("required", ()),
                    "description": schema.pop("description", ""),
                    "schema": _without_null(schema),
                }
        headers = ChainMap(
            route.options.get("headers", {}), *(p.headers for p in route.providers())
        )
        for name, text in headers.items():
            yield {"name": name, "in": "header", "description": text, "schema": _TEXT}

    def _request_content(self, route: Route) -> Schema:
        accepts = dict(route.options.get("accepts", {}))
        if model := hints(route.view).get("body"):
            accepts["application/json"] = model
        raw = defaultdict(lambda: _BYTES, {"multipart/form-data": _FORM})
        return {
            media: {"schema": self._reference(model, "validation") if model else raw[media]}
            for media, model in accepts.items()
        }

    def _successes(self, route: Route) -> Schema:
        content: Schema = {media: {} for media in route.options.get("produces", ())}
        models = _models_within(hints(route.view)["return"])
        if shapes := [self._reference(model, "serialization") for model in models]:
            content["application/json"] = {"schema": {"anyOf": shapes} if shapes[1:] else shapes[0]}
        return {
            str(status): {"description": "Success."}
            | ({} if status in (204, 304) else {"content": content})
            for status in route.statuses
        }

    def _failures(self, rule: Rule, route: Route) -> Schema:
        errors: list[type[FeedlineError]] = [*route.options.get("errors", ())]
        errors += [error for provider in route.providers() for error in provider.errors]
        errors += [InvalidRequest, Unauthorized, Forbidden, Unavailable] if route.scopes else []
        errors += [NotFound] if rule.arguments else []
        errors += [IncompleteBody, TooLarge] if self._request_content(route) else []
        lines = defaultdict(list)
        for error in dict.fromkeys(errors):
            lines[str(error.status)].append(f"- `{error.code}`: {inspect.getdoc(error)}")
        content = {"application/json": {"schema": self._reference(ErrorOut, "serialization")}}
        return {s: {"description": "\n".join(lines[s]), "content": content} for s in sorted(lines)}

    def _reference(
        self, model: type[BaseModel], mode: Literal["validation", "serialization"]
    ) -> Schema:
        name = re.sub(r"\W+", "", model.__name__)
        self.schemas[name] = self._schema(model, mode)
        return {"$ref": f"#/components/schemas/{name}"}

    def _schema(
        self, model: type[BaseModel], mode: Literal["validation", "serialization"]
    ) -> Schema:
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}", mode=mode)
        self.schemas |= schema.pop("$defs", {})
        return schema


def _models_within(hint: Any) -> list[type[BaseModel]]:
    """The models in a return type such as `JobOut`, `Reply[JobOut]` or `JobOut | Response`."""
    if inspect.isclass(hint) and issubclass(hint, BaseModel):
        return [hint]
    return [model for part in get_args(hint) for model in _models_within(part)]


def _without_null(schema: Schema) -> Schema:
    """A query string has no null: an optional parameter is left out."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    return choices[0] if len(choices) == 1 else schema
