"""A sound request for each route in the URL map, made from the OpenAPI document and given ids."""

import re
from dataclasses import dataclass, field

from app.http.openapi import openapi_document
from app.web import create_app
from tests.support.receiver import shared_receiver

# What a schema alone does not tell. `filter` and `keys` are optional, but needed here.
SOUND = {"type": "correction", "value": "v", "output_type": "string", "filter": ..., "keys": ...}
SOUND |= {"url": shared_receiver().url, "events": ..., "event": "job.cancelled"}
PAGE_PARTS = {"tab": "imports", "page": "jobs", "name": "start.js", "version": "1"}
DESTRUCTIVE = {"/api/v1/spans/bulk", "/api/v1/erasures"}  # other stops need what they would take
FILE = b"anchor,positive\nq,p\n"


@dataclass(frozen=True)
class Stop:
    """One method of one rule. A console page has no `operation` in the document."""

    method: str
    path: str
    operation: dict = field(repr=False)
    schemas: dict = field(repr=False)

    @property
    def name(self):
        return f"{self.method} {self.path}"

    @property
    def path_parts(self):
        return re.findall(r"{(\w+)}", self.path)

    def requests(self, ids):
        """Arguments for `httpx`: without optional ids, and then with each that the route takes."""
        plain = self.request(ids)
        variants = (self.request(ids, name) for name in ids)
        return [plain, *(request for request in variants if request != plain)]

    def request(self, ids, optional=None):
        """With every id that is needed, and the `optional` one wherever it can go."""
        filler = _Filler(self.schemas, ids, optional)
        query = {
            one["name"]: filler.value(one["name"], one["schema"])
            for one in self.operation.get("parameters", ())
            if one["in"] == "query" and (one["required"] or one["name"] == optional)
        }
        if any(one["name"] == "confirm" for one in self.operation.get("parameters", ())):
            query["dry_run"] = True
        url = self.path.format(**PAGE_PARTS | ids)
        request = {"method": self.method, "url": url, "params": query}
        content = self.operation.get("requestBody", {}).get("content", {})
        if "application/x-protobuf" in content:
            return request | {"json": {}}
        if "application/json" in content:
            body = filler.value("", content["application/json"]["schema"])
            return request | {
                "json": body | {"dry_run": True} if self.path in DESTRUCTIVE else body
            }
        return request | ({"content": FILE} if content and "upload_id" not in query else {})


def stops(settings):
    app = create_app(settings)
    document = openapi_document(app)
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            operation = document["paths"].get(path, {}).get(method.lower(), {})
            yield Stop(method, path, operation, document["components"]["schemas"])


def all_that_shows(workspace, routes, within="/api/"):
    """What the owner reads from each route that has `within` in its path."""
    documented = (stop for stop in routes if stop.operation)
    reads = [stop for stop in documented if stop.method == "GET" and within in stop.path]
    answers = {stop.name: workspace.api.request(**stop.request(workspace.ids)) for stop in reads}
    return {name: answer.raise_for_status().text for name, answer in answers.items()}


def harmless_first(operation):
    """An order in which nothing is deleted before its last use."""
    return operation.method.upper() == "DELETE", -len(operation.path)


@dataclass(frozen=True)
class _Filler:
    schemas: dict
    ids: dict
    optional: str | None

    def value(self, name, schema):
        if reference := schema.get("$ref"):
            return self.value(name, self.schemas[reference.rpartition("/")[2]])
        if "anyOf" in schema:
            return self.value(name, schema["anyOf"][0])
        if "properties" in schema:
            return self._object(schema)
        if schema.get("type") == "array":
            return [self.value(_singular(name), schema["items"])]
        plain = {"string": "x", "integer": 1, "number": 1, "boolean": True}
        choices = schema.get("enum") or [schema.get("const", plain.get(str(schema.get("type"))))]
        return (SOUND | self.ids).get(name, choices[0])

    def _object(self, schema):
        fields = schema["properties"]
        wanted = {*schema.get("required", ()), *SOUND, "tag_ids", "all"}
        wanted |= {name for name in fields if _singular(name) == self.optional}
        if "parent_annotation_id" not in wanted:  # which never goes with a key
            wanted.add("key")
        return {name: self.value(name, fields[name]) for name in fields if name in wanted}


def _singular(name):
    return name.removeprefix("exclude_").removesuffix("s")
