"""Reads a span's fields from its attributes.

It knows four conventions: OpenTelemetry GenAI (`gen_ai.*`), OpenInference (`llm.*`, `input.value`),
OpenLLMetry (`traceloop.*`) and Vercel's AI SDK (`ai.*`). Each table lists names best first.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

import orjson

from app.formats.json import has_more_values, nests_deeper
from app.traces.schemas import SpanKind
from app.traces.values import MAX_CHARS

Attributes = dict[str, Any]

MAX_DEPTH = 64  # JSON that nests deeper could not be read back
MAX_VALUES = 200_000  # a parsed value takes up to 100 times the bytes of its JSON

_VERCEL_CALLS = ("generateText.doGenerate", "generateObject.doGenerate")
_VERCEL_STREAMS = ("streamText.doStream", "streamObject.doStream")
_KINDS: dict[str, dict[str, str]] = {
    "feedline.kind": {kind: kind for kind in get_args(SpanKind)},
    "openai.api.type": {"responses": "responses"},
    "gen_ai.operation.name": {
        "chat": "chat_completion",
        "text_completion": "chat_completion",
        "generate_content": "chat_completion",
        "responses": "responses",
        "retrieval": "retrieval",
        "vector_db_retrieve": "retrieval",
    },
    "openinference.span.kind": {"llm": "chat_completion", "retriever": "retrieval"},
    "llm.request.type": {"chat": "chat_completion", "completion": "chat_completion"},
    "ai.operationId": {
        f"ai.{call}".lower(): "chat_completion" for call in _VERCEL_CALLS + _VERCEL_STREAMS
    },
}
_MODELS = (
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "ai.model.id",
    "embedding.model_name",
)
_USERS = (
    "user.id",
    "enduser.id",
    "traceloop.association.properties.user_id",
    "ai.telemetry.metadata.userId",
    "ai.telemetry.metadata.user_id",
    "gen_ai.user",
    "llm.user",
)
_SESSIONS = (
    "session.id",
    "gen_ai.conversation.id",
    "traceloop.association.properties.session_id",
    "ai.telemetry.metadata.sessionId",
    "ai.telemetry.metadata.session_id",
)
_INPUTS = (
    "gen_ai.input.messages",
    "input.value",
    "gen_ai.retrieval.query.text",
    "gen_ai.prompt",
    "traceloop.entity.input",
    "gen_ai.tool.call.arguments",
    "ai.prompt.messages",
    "ai.prompt",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
_OUTPUTS = (
    "gen_ai.output.messages",
    "output.value",
    "gen_ai.retrieval.documents",
    "gen_ai.completion",
    "traceloop.entity.output",
    "gen_ai.tool.call.result",
    "ai.response.object",
    "ai.toolCall.result",
    "ai.toolCall.output",
)
# Lists spread over attributes, such as `llm.input_messages.0.message.role`.
INPUT_LISTS = ("llm.input_messages.", "gen_ai.prompt.")
OUTPUT_LISTS = ("llm.output_messages.", "gen_ai.completion.")
DOCUMENT_LIST = "retrieval.documents."

_TEXT_UNLESS_DECLARED = {
    "input.value",
    "output.value",
    "gen_ai.retrieval.query.text",
    "gen_ai.prompt",
    "gen_ai.completion",
}
_TOOL_MARKS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_MESSAGE_EVENTS = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_ITEM_FIELD = re.compile(
    r"([0-9]{1,9})\.(?:message\.|document\.|tool_call\.|message_content\.)?(.+)", re.DOTALL
)


class Attribution(NamedTuple):
    """Which model a span called, and for whom."""

    model: str | None
    user_id: str | None
    session_id: str | None


def kind_of(attributes: Attributes) -> str:
    for name, kinds in _KINDS.items():
        if name in attributes and (kind := kinds.get(str(attributes[name]).lower())):
            return kind
    return "other"


def is_tool(attributes: Attributes) -> bool:
    return any(name in attributes for name in _TOOL_MARKS)


def attribution_of(attributes: Attributes) -> Attribution:
    user = _label(attributes, _USERS)
    if user is None and '"user"' in str(attributes.get("llm.invocation_parameters", "")):
        parameters = parsed(attributes["llm.invocation_parameters"])
        user = _label(parameters, ["user"]) if isinstance(parameters, dict) else None
    return Attribution(_label(attributes, _MODELS), user, _label(attributes, _SESSIONS))


def error_of(attributes: Attributes) -> str | None:
    return _label(attributes, ("exception.message", "error.type", "exception.type"))


def input_of(attributes: Attributes) -> Any:
    found = _payload(attributes, _INPUTS, "input.mime_type")
    return first_list(attributes, INPUT_LISTS) if found is None else found


def output_of(attributes: Attributes) -> Any:
    found = _payload(attributes, _OUTPUTS, "output.mime_type")
    if found is None:
        found = _vercel_answer(attributes)
    return first_list(attributes, (*OUTPUT_LISTS, DOCUMENT_LIST)) if found is None else found


def from_events(events: Iterable[tuple[str, Attributes]]) -> Attributes:
    """The attributes that say what these span events say. Older GenAI versions use events."""
    found: Attributes = {}
    for name, fields in events:
        if name == "exception":
            found |= {k: fields[k] for k in ("exception.type", "exception.message") if k in fields}
        elif name == "gen_ai.choice":
            _append(found, "gen_ai.output.messages", _event_message("assistant", fields))
        elif name in _MESSAGE_EVENTS:
            _append(found, "gen_ai.input.messages", _event_message(_MESSAGE_EVENTS[name], fields))
        elif name.startswith("gen_ai."):
            found |= fields
    return found


def list_items(attributes: Attributes, prefix: str) -> dict[int, Attributes]:
    """The items, by index, of the list that is spread over the attributes `prefix` + `0.field`."""
    items: defaultdict[int, Attributes] = defaultdict(dict)
    for name, value in attributes.items():
        if name.startswith(prefix) and (found := _ITEM_FIELD.fullmatch(name, len(prefix))):
            items[int(found[1])][found[2]] = value
    return dict(sorted(items.items()))


def first_list(attributes: Attributes, prefixes: tuple[str, ...]) -> list[Attributes] | None:
    if any(name.startswith(prefixes) for name in attributes):
        for prefix in prefixes:
            if items := list_items(attributes, prefix):
                return list(items.values())
    return None


def parsed(value: Any) -> Any:
    """JSON text as its value. It stays text if an exporter cut it short, or it is too complex."""
    if not isinstance(value, str):
        return value
    document = value.encode()
    if has_more_values(document, MAX_VALUES) or nests_deeper(document, MAX_DEPTH):
        return value
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return value


def storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # PostgreSQL refuses NUL


def _label(attributes: Attributes, names: Iterable[str]) -> str | None:
    for name in names:
        # OpenLLMetry writes "unknown" for what it does not know.
        if name in attributes and (value := attributes[name]) not in (None, "", "unknown"):
            return storable(str(value)[:MAX_CHARS])
    return None


def _payload(attributes: Attributes, names: tuple[str, ...], media_type: str) -> Any:
    for name in names:
        if name in attributes:
            if name in _TEXT_UNLESS_DECLARED and attributes.get(media_type) != "application/json":
                return attributes[name]
            value = parsed(attributes[name])
            return _without_envelope(value) if name.startswith("traceloop.") else value
    return None


def _without_envelope(value: Any) -> Any:
    """OpenLLMetry records a step's value beside the other arguments of its callback."""
    if not isinstance(value, dict) or "kwargs" not in value or "lc" in value:
        return value
    for name in ("inputs", "input_str", "query", "outputs", "output"):
        if value.get(name) is not None:
            return value[name]
    arguments, keywords = value.get("args"), value["kwargs"]
    if isinstance(arguments, list) and len(arguments) == 1 and not keywords:
        return arguments[0]
    return keywords if arguments == [] else value


def _vercel_answer(attributes: Attributes) -> Any:
    text, reasoning = attributes.get("ai.response.text"), attributes.get("ai.response.reasoning")
    calls = parsed(attributes.get("ai.response.toolCalls"))
    if not (reasoning or calls):
        return text
    return {"role": "assistant", "content": text, "reasoning": reasoning, "tool_calls": calls}


def _event_message(role: str, fields: Attributes) -> Attributes:
    body = parsed(fields.get("gen_ai.event.content", fields))
    body = body if isinstance(body, dict) else {"content": body}
    inner = parsed(body.get("message", body))
    message = {"role": role} | (inner if isinstance(inner, dict) else {"content": inner})
    return message | {name: body[name] for name in ["finish_reason"] if name in body}


def _append(found: Attributes, name: str, message: Attributes) -> None:
    if isinstance(messages := found.setdefault(name, []), list):
        messages.append(message)
