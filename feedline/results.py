"""The base class of what calls return."""

from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

from .errors import Json


class Result:
    """An object of the API, with its fields as attributes and all of it in `json`.

    A subclass declares its fields' types. Those that are a `Result` or a `datetime` are converted
    when read. A field that a newer server adds reads as plain JSON.
    """

    def __init__(self, json: Json) -> None:
        self.json = json

    if not TYPE_CHECKING:  # so that a type checker still finds a misspelt field

        def __getattr__(self, name):
            fields = vars(self).get("json", ())
            if name not in fields:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            return _convert(fields[name], _field_types(type(self)).get(name))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other)["json"] == self.json

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.json.items())
        return f"{type(self).__name__}({fields})"


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _convert(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType and parts[1:] == (NoneType,):
        return _convert(value, parts[0])
    if origin is list:
        return [_convert(entry, parts[0]) for entry in value]
    if origin is dict:
        return {key: _convert(entry, parts[1]) for key, entry in value.items()}
    if kind is datetime:
        return datetime.fromisoformat(value)
    return kind(value) if isinstance(kind, type) and issubclass(kind, Result) else value
