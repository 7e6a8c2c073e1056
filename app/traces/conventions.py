"""What a span's attributes say, by the OpenTelemetry GenAI and OpenInference conventions."""

import re
from collections import defaultdict
from typing import Any, get_args

import orjson

from app.formats.nesting import nests_deeper
from app.traces.schemas import SpanKind

Attributes = dict[str, Any]

MAX_DEPTH = 64  # JSON that nests deeper stays text, since it could not be read back

_KINDS: dict[str, dict[str, str]] = {
    "feedline.kind": {kind: kind for kind in get_args(SpanKind)},
    "openai.api.type": {"responses": "responses"},
    "gen_ai.operation.name": {
        "chat": "chat_completion",
        "text_completion": "chat_completion",
        "generate_content": "chat_completion",
        "responses": "responses",
        "retrieval": "retrieval",
    },
    "openinference.span.kind": {"llm": "chat_completion", "retriever": "retrieval"},
}
# Where each is looked for, best first. A name that ends in a dot is a list spread over attributes.
_INPUTS = (
    "gen_ai.input.messages",
    "input.value",
    "gen_ai.retrieval.query.text",
    "gen_ai.prompt",
    "llm.input_messages.",
    "gen_ai.prompt.",
)
_OUTPUTS = (
    "gen_ai.output.messages",
    "output.value",
    "gen_ai.retrieval.documents",
    "gen_ai.completion",
    "llm.output_messages.",
    "gen_ai.completion.",
    "retrieval.documents.",
)
_ALWAYS_JSON = {"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.retrieval.documents"}
_INDEXED_FIELD = re.compile(r"([0-9]{1,9})\.(?:message\.|document\.)?(.+)", re.DOTALL)


def kind_of(attributes: Attributes) -> str:
    for name, kinds in _KINDS.items():
        if name in attributes and (kind := kinds.get(str(attributes[name]).lower())):
            return kind
    return "other"


def input_of(attributes: Attributes) -> Any:
    return _first(attributes, _INPUTS, "input.mime_type")


def output_of(attributes: Attributes) -> Any:
    return _first(attributes, _OUTPUTS, "output.mime_type")


def gathered(attributes: Attributes, prefix: str) -> dict[int, Attributes]:
    """The list whose items' fields are the attributes `prefix` + `0.field`, by place."""
    items: defaultdict[int, Attributes] = defaultdict(dict)
    for name, value in attributes.items():
        if name.startswith(prefix) and (found := _INDEXED_FIELD.fullmatch(name, len(prefix))):
            items[int(found[1])][found[2]] = value
    return dict(sorted(items.items()))


def parsed(value: Any) -> Any:
    """Exporters cut long attributes short, so what should be JSON may be only text."""
    if not isinstance(value, str) or nests_deeper(value.encode(), MAX_DEPTH):
        return value
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        return value


def _first(attributes: Attributes, names: tuple[str, ...], media_type: str) -> Any:
    for name in names:
        if name in attributes:
            is_json = name in _ALWAYS_JSON or attributes.get(media_type) == "application/json"
            return parsed(attributes[name]) if is_json else attributes[name]
        if name.endswith(".") and (items := gathered(attributes, name)):
            return list(items.values())
    return None
