"""Routes whose signature says what they take and give. The OpenAPI document reads the same.

A view's parameter is filled by its name, if that is `query`, `body` or a part of the path, and
otherwise by its type: a part of the app, such as `Database`, or what a `@provider` returns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Generic, TypedDict, TypeVar, Unpack, get_args, get_origin, get_type_hints

from flask import Blueprint, Response, current_app, request
from pydantic import BaseModel, ValidationError
from werkzeug.routing import BaseConverter

from app.core.errors import FeedlineError, InvalidRequest
from app.core.settings import Limits
from app.http.bodies import forget_body, parse_json, read_body
from app.http.capacity import until_it_fits

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Errors = Sequence[type[FeedlineError]]

PUBLIC: frozenset[str] = frozenset()
WRITERS = frozenset({"write"})
REVIEWERS = WRITERS | {"review"}
READERS = REVIEWERS | {"read"}
SENDERS = WRITERS | {"feedback"}
ANNOTATORS = SENDERS | REVIEWERS
ANY_KEY = READERS | SENDERS


@dataclass(frozen=True)
class Reply(Generic[T]):
    """For a view that picks its status or sets headers. Others return just the body, or None."""

    body: T
    status: int
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Later(Generic[T]):
    """For a view that waits before it answers. By then the request's body is out of memory."""

    answer: Callable[[], T]


class RouteOptions(TypedDict, total=False):
    scopes: frozenset[str]  # of the keys that may call; READERS for GET and WRITERS otherwise
    statuses: Sequence[int]  # of success; the first is sent unless the view returns a Reply
    errors: Errors
    accepts: dict[str, type[BaseModel] | None]  # media types of a body that the view reads itself
    produces: Sequence[str]  # media types of a Response that the view makes itself
    headers: dict[str, str]  # the request headers that the view reads, and what each is for


@dataclass(frozen=True)
class Provider:
    function: Callable[..., Any]
    errors: Errors
    headers: dict[str, str]  # the request headers that it reads, and what each is for


PROVIDERS: dict[type, Provider] = {}


def provider(*, errors: Errors = (), headers: dict[str, str] | None = None) -> Callable[[F], F]:
    """Fill every parameter of this function's return type by calling it, like a view."""

    def register(function: F) -> F:
        PROVIDERS[hints(function)["return"]] = Provider(function, errors, headers or {})
        return function

    return register


@cache
def hints(function: Callable[..., Any]) -> dict[str, Any]:
    return get_type_hints(function)


class Route:
    """A view and what is known of it. Flask calls this in the view's place."""

    def __init__(self, method: str, view: Callable[..., Any], options: RouteOptions) -> None:
        self.method, self.view, self.options = method, view, options
        self.scopes = options.get("scopes", READERS if method == "GET" else WRITERS)
        returns_nothing = hints(view)["return"] is type(None)
        self.statuses = options.get("statuses", [204 if returns_nothing else 200])

    def __call__(self, **path: Any) -> Response:
        if request.args and "query" not in hints(self.view) and self.scopes:
            raise InvalidRequest("This route takes no query parameters. Remove them.")
        view = partial(_call, self.view, path)
        result = until_it_fits(view) if self.method == "GET" else view()
        if isinstance(result, Later):
            forget_body()
            result = result.answer()
        if isinstance(result, Response):
            return result
        reply = result if isinstance(result, Reply) else Reply(result, self.statuses[0])
        body = None if reply.body is None else reply.body.model_dump_json()
        return Response(body, reply.status, reply.headers, content_type="application/json")

    def providers(self, function: Callable[..., Any] | None = None) -> Iterator[Provider]:
        for name, kind in hints(function or self.view).items():
            if name != "return" and kind in PROVIDERS:
                yield PROVIDERS[kind]
                yield from self.providers(PROVIDERS[kind].function)


class Router:
    """The routes of one feature. Its name is their heading in the OpenAPI document."""

    def __init__(self, name: str) -> None:
        self.blueprint = Blueprint(name, __name__)

    def get(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[F], F]:
        return self._route("GET", path, options)

    def post(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[F], F]:
        return self._route("POST", path, options)

    def put(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[F], F]:
        return self._route("PUT", path, options)

    def patch(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[F], F]:
        return self._route("PATCH", path, options)

    def delete(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[F], F]:
        return self._route("DELETE", path, options)

    def _route(self, method: str, path: str, options: RouteOptions) -> Callable[[F], F]:
        def register(view: F) -> F:
            route = Route(method, view, options)
            self.blueprint.add_url_rule(path, view.__name__, route, methods=[method])
            return view

        return register


def part(kind: type[T]) -> T:
    """The app's one object of this type."""
    found: T = current_app.extensions["parts"][kind]
    return found


def _call(function: Callable[..., T], path: dict[str, Any]) -> T:
    wanted = hints(function).items()
    return function(**{name: _fill(name, kind, path) for name, kind in wanted if name != "return"})


def _fill(name: str, kind: Any, path: dict[str, Any]) -> Any:
    if name in path:
        return path[name]
    if name == "query":
        return _parse_query(kind)
    if name == "body":
        return parse_json(kind, read_body(part(Limits)) or b"{}", part(Limits))
    if kind in PROVIDERS:
        return _call(PROVIDERS[kind].function, path)
    return part(kind)


def _parse_query(model: type[BaseModel]) -> BaseModel:
    repeating = _repeating_fields(model)
    given: dict[str, str | list[str]] = {}
    for name, values in request.args.lists():
        if len(values) > 1 and name not in repeating:
            shown, message = name[:200], "Give this option only once"
            raise InvalidRequest(f"{shown}: {message}.", [{"field": shown, "message": message}])
        given[name] = values if name in repeating else values[0]
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InvalidRequest.from_validation(error, model) from None


@cache
def _repeating_fields(model: type[BaseModel]) -> set[str]:
    return {
        info.alias or name
        for name, info in model.model_fields.items()
        if _takes_list(info.annotation)
    }


def _takes_list(kind: Any) -> bool:
    return get_origin(kind) in (list, tuple) or any(map(_takes_list, get_args(kind)))


class IdPart(BaseConverter):
    regex = r"[0-9]{1,18}"
    weight = 50

    def to_python(self, value: str) -> int:
        return int(value)


class TextPart(BaseConverter):
    regex = r"[^/\x00]+"
    part_isolating = True


class SlashedPart(BaseConverter):
    """Text that may hold slashes, though not at its start."""

    regex = r"[^/\x00][^\x00]*?"
    part_isolating = False
    weight = 200


CONVERTERS = {"id": IdPart, "default": TextPart, "path": SlashedPart}
