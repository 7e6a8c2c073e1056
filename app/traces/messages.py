"""Turns a span's input and output, in any provider's or framework's layout, into chat messages.

It runs when a span is read, so the console, the exports and the oldest spans all get the same.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, NotRequired, Protocol

import orjson
from pydantic import with_config
from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from app.traces import conventions
from app.traces.conventions import Attributes, list_items, parsed


class Function(TypedDict):
    name: str
    arguments: str  # JSON as the model wrote it, so perhaps broken


class ToolCall(TypedDict):
    id: str | None
    type: Literal["function"]
    function: Function


@with_config(json_schema_extra={"required": ["role", "content"]})
class Message(TypedDict):
    """One turn, laid out as in OpenAI's Chat Completions. `content` holds no reasoning."""

    role: str
    content: str | None
    reasoning: NotRequired[str]
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]


class StoredSpan(Protocol):
    """A `Span`, or a row with these of its columns."""

    @property
    def kind(self) -> str: ...
    @property
    def input(self) -> str: ...
    @property
    def output(self) -> str: ...
    @property
    def attributes(self) -> str: ...


class Readable(NamedTuple):
    """A retrieval or a tool's run has texts but no messages."""

    prompt: list[Message]
    answer: list[Message]
    input_text: str | None  # of a chat, the user's last turn
    output_text: str | None  # of a chat, the last answer, or else the tools that it calls


_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_LANGCHAIN_TYPES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"} | {
    role: role for role in ("system", "tool")
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call", "server_tool_call")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_REASONING = ("reasoning", "thinking", "redacted_thinking")
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri")
_PARTS_BY_FIELD = dict.fromkeys(("functionCall", "function_call", "toolUse"), "tool_call") | (
    dict.fromkeys(("functionResponse", "function_response", "toolResult"), "tool_result")
)
_BODIES = ("content", "parts", "tool_calls", "function_call", "refusal", "reasoning")
# The fields in which a request or a response holds its turns, and the alternatives of an answer.
_TURNS = ("messages", "contents", "message", "input", "prompt", "output")
_ALTERNATIVES = ("choices", "generations", "candidates")
_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction")
_LONE_TEXTS = ("input", "query", "question", "prompt", "output", "answer", "result", "text")


def readable(span: StoredSpan) -> Readable:
    sent, got, attributes = parsed(span.input), parsed(span.output), parsed(span.attributes)
    attributes = attributes if isinstance(attributes, dict) else {}
    if span.kind == "retrieval":
        return Readable([], [], _plain_text(query_in(sent)), _passages(got, attributes))
    if span.kind == "other" and conventions.is_tool(attributes):
        result = _chat(got, "tool")
        return Readable([], [], _plain_text(sent), _gist(result, "tool") or _plain_text(got))
    prompt = _turns(sent, "user", attributes, conventions.INPUT_LISTS)
    answer = _turns(got, "assistant", attributes, conventions.OUTPUT_LISTS)
    if (
        answer[len(prompt) :] and answer[: len(prompt)] == prompt
    ):  # an agent returns its whole state
        answer = answer[len(prompt) :]
    system = _text(_parsed_parts(attributes.get("gen_ai.system_instructions")))
    if system and not any(message["role"] == "system" for message in prompt):
        prompt.insert(0, Message(role="system", content=system))
    return Readable(prompt, answer, _gist(prompt, "user"), _gist(answer, "assistant"))


def query_in(sent: Any) -> Any:
    """Some frameworks record a retriever's arguments as an object."""
    return sent.get("query", sent) if isinstance(sent, dict) else sent


def documents_in(output: Any, attributes: Attributes) -> dict[int, Attributes] | None:
    """A retriever's documents by index, with each text as `content`. None if they are no list."""
    if spread := list_items(attributes, conventions.DOCUMENT_LIST):
        return spread
    listed = parsed(attributes.get("gen_ai.retrieval.documents", output))
    listed = listed.get("documents") if isinstance(listed, dict) else listed
    return dict(enumerate(map(_document, listed))) if isinstance(listed, list) else None


def _parsed_parts(value: Any) -> Any:
    """Instrumentors put a list of parts, as JSON, where a text belongs."""
    if isinstance(value, str) and value.startswith("[{"):
        parts = parsed(value)
        if isinstance(parts, list) and all(map(_is_part, parts)):
            return parts
    return value


def _is_part(part: Any) -> bool:
    return isinstance(part, dict) and (
        part.keys() == {"text"} or str(part.get("type")).endswith(("text", "image_url"))
    )


def _document(given: Any) -> Attributes:
    if not isinstance(given, dict):
        return {"content": given}
    given = _unwrapped(given)
    name = next((name for name in ("content", "page_content", "text") if name in given), "content")
    return {"content" if field == name else field: value for field, value in given.items()}


def _passages(output: Any, attributes: Attributes) -> str | None:
    documents = (documents_in(output, attributes) or {}).values()
    texts = [one["content"] for one in documents if isinstance(one.get("content"), str)]
    return "\n\n".join(texts) or _plain_text(output)


def _turns(value: Any, role: str, attributes: Attributes, lists: tuple[str, ...]) -> list[Message]:
    """The payload comes first: an SDK's limit on attributes cuts a spread list short."""
    found = _chat(value, role) or _chat(conventions.first_list(attributes, lists), role)
    if not found and isinstance(value, str) and '"role"' in value:  # JSON not declared as such
        found = _chat(parsed(value), role)
    if found or (text := _plain_text(value)) is None:
        return _joined(found)
    return [Message(role=role, content=text)]


def _chat(value: Any, role: str) -> list[Message]:
    """The messages in a request, a response, a list or a message. Empty if it is none of these."""
    if isinstance(value, list):
        if all(isinstance(one, dict) and _is_alternative(one) for one in value):
            value = value[:1]
        found = [_chat(one, role) for one in value]
        return [message for some in found for message in some] if all(found) else []
    if not isinstance(value, dict):
        return []
    value = _unwrapped(value)
    if own_role := _role_of(value):
        return list(_messages(value, own_role))
    for name in _ALTERNATIVES if role == "assistant" else ():
        first = _first_alternative(value.get(name))
        if (answer := _field(first, "message", "delta", "content", "text")) is not None:
            return _chat(answer, role) or list(_messages(_as_object(answer), role))
    return _request(value, role)


def _request(value: Attributes, role: str) -> list[Message]:
    system = _text(_field(value, *_SYSTEM)) if role == "user" else None
    for name in _TURNS:
        turns = _chat(value.get(name), role)
        # Beside other fields, a text may be only one of a template's variables.
        is_whole = value.keys() <= {name, *_SYSTEM} or (role == "user" and "model" in value)
        if not turns and is_whole and isinstance(value.get(name), str):
            turns = [Message(role=role, content=value[name])]
        if turns:
            return [Message(role="system", content=system), *turns] if system else turns
    return []


def _is_alternative(message: Attributes) -> bool:
    return "finish_reason" in message and message.get("role") == "assistant"


def _first_alternative(choices: Any) -> Attributes:
    while isinstance(choices, list) and choices:
        choices = choices[0]
    return choices if isinstance(choices, dict) else {}


def _unwrapped(value: Attributes) -> Attributes:
    """LangChain serialises an object inside `kwargs` or `data`."""
    inner = value.get("kwargs") if "lc" in value else value.get("data")
    is_wrapper = "lc" in value or value.keys() == {"type", "data"}
    return inner if is_wrapper and isinstance(inner, dict) else value


def _role_of(value: Attributes) -> str | None:
    """None if it is no message. The Responses API lists calls and reasoning without a role."""
    role, kind = value.get("role"), str(value.get("type"))
    if isinstance(role, str) and any(name.startswith(_BODIES) for name in value):
        return _ROLES.get(role, role)
    if kind in _CALLS + _RESULTS + _REASONING:
        return "assistant"
    return _LANGCHAIN_TYPES.get(kind) if "content" in value else None


def _messages(given: Attributes, role: str) -> Iterator[Message]:
    """Each tool result among its parts is a message of its own."""
    texts, thoughts = [], [_text(_field(given, "reasoning", "reasoning_content"))]
    calls = _field(given, "tool_calls", "function_call") or _spread(given, "tool_calls.")
    tool_calls = [_tool_call(call) for call in _as_list(parsed(calls)) if isinstance(call, dict)]
    known_ids, has_results = {call["id"] for call in tool_calls}, False
    for part in _parts(given):
        kind, fields = _classified(part)
        if kind in _RESULTS:
            has_results = True
            yield _tool_result(fields)
        elif kind in _CALLS:
            if (call := _tool_call(fields))["id"] not in known_ids:  # LangChain lists them twice
                tool_calls.append(call)
        elif kind in _REASONING:
            thought = _field(fields, "thinking", "text", "content", "reasoning", "summary")
            thoughts.append(_text(_parsed_parts(thought)))
        else:
            texts.append(_text(part))
    message = Message(role=role, content=_lines(texts))
    if reasoning := _lines(thoughts):
        message["reasoning"] = reasoning
    if tool_calls:
        message["tool_calls"] = tool_calls
    if role == "tool" and (call_id := _field(given, "tool_call_id", "id")):
        message["tool_call_id"] = str(call_id)
    if message["content"] or tool_calls or not has_results:
        yield message


def _parts(message: Attributes) -> list[Any]:
    if "role" not in message and message.get("type") in _CALLS + _RESULTS + _REASONING:
        return [message]
    content = _field(message, "content", "parts", "refusal") or _spread(message, "contents.")
    return _as_list(_parsed_parts(content))


def _classified(part: Any) -> tuple[str, Attributes]:
    """A part's type and fields. Gemini and Bedrock name the type by the field that they fill."""
    if not isinstance(part, dict):
        return "text", {}
    for name, kind in _PARTS_BY_FIELD.items():
        if isinstance(part.get(name), dict):
            return kind, part[name]
    return "reasoning" if part.get("thought") is True else str(part.get("type")), part


def _tool_call(given: Attributes) -> ToolCall:
    function = given["function"] if isinstance(given.get("function"), dict) else given
    name = _field(function, "name", "toolName", "function.name")
    arguments = _field(function, "arguments", "input", "args", "function.arguments")
    text = arguments if isinstance(arguments, str) else _as_json(arguments or {})
    called = Function(name=str(name or ""), arguments=text)
    return ToolCall(id=_call_id(given), type="function", function=called)


def _tool_result(given: Attributes) -> Message:
    result = _field(given, "response", "result", "output", "content")
    if isinstance(result, dict) and result.keys() == {"type", "value"}:  # Vercel's wrapper
        result = result["value"]
    is_parts = isinstance(result, list) and result and all(map(_is_part, result))
    message = Message(role="tool", content=_text(result) if is_parts else _as_text(result))
    if call_id := _call_id(given):
        message["tool_call_id"] = call_id
    return message


def _call_id(given: Attributes) -> str | None:
    return _as_text(_field(given, "call_id", "toolCallId", "tool_use_id", "toolUseId", "id"))


def _joined(messages: list[Message]) -> list[Message]:
    """The Responses API lists one turn's reasoning, text and calls as separate items."""
    joined: list[Message] = []
    for message in messages:
        last = joined[-1] if joined else None
        if not last or {last["role"], message["role"]} != {"assistant"} or _clash(last, message):
            joined.append(message)
            continue
        last["content"] = last["content"] or message["content"]
        if "reasoning" in message:
            last["reasoning"] = message["reasoning"]
        if "tool_calls" in message:
            last.setdefault("tool_calls", []).extend(message["tool_calls"])
    return joined


def _clash(one: Message, other: Message) -> bool:
    return any(one.get(name) and other.get(name) for name in ("content", "reasoning"))


def _gist(messages: list[Message], role: str) -> str | None:
    candidates = [message for message in messages if message["role"] == role] or messages
    if not candidates:
        return None
    functions = (call["function"] for call in candidates[-1].get("tool_calls", ()))
    return candidates[-1]["content"] or _lines(f"{f['name']}({f['arguments']})" for f in functions)


def _text(content: Any) -> str | None:
    """A part that is no text, such as an image, is named in brackets."""
    if isinstance(content, list):
        return _lines(map(_text, content))
    if not isinstance(content, dict):
        return _as_text(content)
    if (inner := _field(content, "text", "parts", "refusal")) is not None:
        return _text(inner)
    kind = str(content.get("type", ""))
    if kind.endswith("text"):
        return _text(content.get("content"))
    is_media = any(word in kind for word in _MEDIA)
    return f"[{content.get('modality') or kind}]" if is_media else _as_json(content)


def _plain_text(value: Any) -> str | None:
    if isinstance(value, dict) and len(value) == 1:
        [(name, inner)] = value.items()
        value = inner if name in _LONE_TEXTS and isinstance(inner, str) else value
    return _as_text(value)


def _field(given: Attributes, *names: str) -> Any:
    return next((given[name] for name in names if given.get(name) is not None), None)


def _spread(given: Attributes, prefix: str) -> list[Attributes]:
    return list(list_items(given, prefix).values())


def _lines(texts: Iterable[str | None]) -> str | None:
    return "\n".join(filter(None, texts)) or None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_object(value: Any) -> Attributes:
    return value if isinstance(value, dict) else {"content": value}


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    return orjson.dumps(value).decode()
