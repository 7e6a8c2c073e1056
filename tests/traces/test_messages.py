import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from app.traces import conventions
from app.traces.messages import Message, readable

SYSTEM = {"role": "system", "content": "Be brief."}
ASKED = {"role": "user", "content": "Rain?"}
SAID = {"role": "assistant", "content": "Yes."}
THOUGHT = {"reasoning": "Hm."}
FUNCTION = {"name": "sky", "arguments": '{"at":1}'}
CALLS = {"tool_calls": [{"id": "c", "type": "function", "function": FUNCTION}]}
CALLED = {"role": "assistant", "content": None} | CALLS
RESULT = {"role": "tool", "content": "wet", "tool_call_id": "c"}


def read(sent=None, got=None, attributes=None, kind="chat_completion"):
    stored = {"input": sent, "output": got, "attributes": attributes or {}}
    return readable(SimpleNamespace(kind=kind, **{k: json.dumps(v) for k, v in stored.items()}))


def read_otlp(attributes):
    fields = conventions.input_of(attributes), conventions.output_of(attributes)
    return read(*fields, attributes, conventions.kind_of(attributes))


def part(kind, **fields):
    return {"type": kind, **fields}


def langchain(kind, content, **more):
    return {"lc": 1, "type": "constructor", "kwargs": part(kind, content=content, **more)}


LAYOUTS = {
    "texts": ("Rain?", "Yes.", [ASKED, SAID]),
    "lone fields": ({"question": "Rain?"}, {"answer": "Yes."}, [ASKED, SAID]),
    "a template's variables": (
        {"input": "Rain?", "city": "Lima"},
        None,
        [{"role": "user", "content": '{"input":"Rain?","city":"Lima"}'}],
    ),
    "chat completions, with a null turn and two choices": (
        {"model": "m", "messages": [ASKED, CALLED, RESULT]},
        {"choices": [{"message": SAID}, {"message": SAID | {"content": "No."}}]},
        [ASKED, CALLED, RESULT, SAID],
    ),
    "a completion": (
        {"model": "m", "prompt": "Rain?"},
        {"choices": [{"text": "Yes."}]},
        [ASKED, SAID],
    ),
    "responses": (
        {"model": "m", "instructions": "Be brief.", "input": "Rain?"},
        {
            "instructions": "Be brief.",
            "output": [
                part("reasoning", summary=[part("summary_text", text="Hm.")]),
                part("message", role="assistant", content=[part("output_text", text="Yes.")]),
                part("function_call", id="item", call_id="c", **FUNCTION),
            ],
        },
        [SYSTEM, ASKED, SAID | THOUGHT | CALLS],
    ),
    "anthropic": (
        {
            "system": [part("text", text="Be brief.")],
            "messages": [
                ASKED,
                {
                    "role": "assistant",
                    "content": [part("tool_use", id="c", name="sky", input={"at": 1})],
                },
                {"role": "user", "content": [part("tool_result", tool_use_id="c", content="wet")]},
            ],
        },
        {
            "role": "assistant",
            "content": [part("thinking", thinking="Hm."), part("text", text="Yes.")],
        },
        [SYSTEM, ASKED, CALLED, RESULT, SAID | THOUGHT],
    ),
    "gemini": (
        {"contents": [{"role": "user", "parts": [{"text": "Rain?"}]}]},
        {
            "candidates": [
                {
                    "content": {
                        "role": "model",
                        "parts": [
                            {"text": "Hm.", "thought": True},
                            {"functionCall": {"id": "c", "name": "sky", "args": {"at": 1}}},
                        ],
                    }
                }
            ]
        },
        [ASKED, CALLED | THOUGHT],
    ),
    "langchain": (
        {"messages": [[langchain("system", "Be brief."), langchain("human", "Rain?")]]},
        {"generations": [[{"text": "Yes.", "message": langchain("ai", "Yes.")}]]},
        [SYSTEM, ASKED, SAID],
    ),
    "an agent that returns its state": (
        {"messages": [ASKED]},
        {"messages": [ASKED, CALLED, RESULT, SAID]},
        [ASKED, CALLED, RESULT, SAID],
    ),
    "an image": (
        [
            {
                "role": "user",
                "content": [part("text", text="Rain?"), part("image_url", image_url={})],
            }
        ],
        None,
        [{"role": "user", "content": "Rain?\n[image_url]"}],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_messages(layout):
    sent, got, expected = LAYOUTS[layout]
    found = read(sent, got)
    assert found.prompt + found.answer == expected


def test_vercels_attributes():
    ids = {"toolCallId": "c", "toolName": "sky"}
    turns = [
        SYSTEM,
        {"role": "user", "content": [part("text", text="Rain?")]},
        {"role": "assistant", "content": [part("tool-call", **ids, input={"at": 1})]},
        {"role": "tool", "content": [part("tool-result", **ids, output=part("text", value="wet"))]},
    ]
    call = {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps(turns),
        "ai.response.text": "Yes.",
        "ai.response.reasoning": "Hm.",
        "ai.response.toolCalls": json.dumps([ids | {"input": '{"at":1}'}]),
    }
    answer = [SAID | THOUGHT | CALLS]
    assert read_otlp(call) == ([SYSTEM, ASKED, CALLED, RESULT], answer, "Rain?", "Yes.")
    whole = {"ai.prompt": '{"system":"Be brief.","prompt":"Rain?"}', "ai.response.text": "Yes."}
    assert read_otlp(whole)[:2] == ([SYSTEM, ASKED], [SAID])
    tool = {"ai.toolCall.name": "sky", "ai.toolCall.args": "{}", "ai.toolCall.result": '"wet"'}
    assert read_otlp(tool) == ([], [], "{}", "wet")


def test_spread_messages_stand_in_for_a_payload_that_was_cut_short():
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    attributes = {
        "input.value": '{"messages": [{"role": "us',
        "gen_ai.system_instructions": json.dumps([part("text", content="Be brief.")]),
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Rain?",
        "llm.output_messages.0.message.role": "assistant",
        f"{call}.id": "c",
        **{f"{call}.function.{name}": value for name, value in FUNCTION.items()},
    }
    assert read_otlp(attributes) == ([SYSTEM, ASKED], [CALLED], "Rain?", 'sky({"at":1})')


@pytest.mark.parametrize(
    "events",
    [
        [
            ("gen_ai.user.message", {"content": "Rain?"}),
            ("gen_ai.choice", {"finish_reason": "stop", "message": '{"content": "Yes."}'}),
            ("gen_ai.choice", {"finish_reason": "stop", "message": '{"content": "No."}'}),
        ],
        [
            ("gen_ai.user.message", {"gen_ai.event.content": json.dumps(ASKED)}),
            ("gen_ai.choice", {"gen_ai.event.content": json.dumps({"message": SAID})}),
        ],
        [
            ("gen_ai.user.message", {"content": '[{"text": "Rain?"}]'}),
            ("gen_ai.choice", {"message": '[{"text": "Yes."}]'}),
        ],
        [
            ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps([ASKED])}),
            ("gen_ai.content.completion", {"gen_ai.completion": json.dumps([SAID])}),
        ],
        [
            (
                "gen_ai.client.inference.operation.details",
                {"gen_ai.input.messages": [ASKED], "gen_ai.output.messages": [SAID]},
            )
        ],
    ],
)
def test_messages_in_span_events(events):
    assert read_otlp(conventions.from_events(events))[:2] == ([ASKED], [SAID])


def test_a_payload_of_very_many_values_is_shown_as_its_json():
    sent = [ASKED] * conventions.MAX_VALUES
    assert read(sent).input_text == json.dumps(sent)


WORDS = st.sampled_from(
    "role content parts type text messages choices message tool_calls function name arguments "  # noqa: SIM905
    "id lc kwargs data output documents user assistant tool reasoning tool_call tool_result "
    "system generations finish_reason functionCall".split()
)
ALMOST_MESSAGES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
MESSAGES = TypeAdapter(list[Message])


@settings(max_examples=300)
@given(ALMOST_MESSAGES, st.sampled_from(["other", "retrieval"]))
def test_any_json_can_be_read(value, kind):
    for payload in (value, {"role": "tool", "content": value}, {"role": "ai", "tool_calls": value}):
        found = read(payload, payload, {"gen_ai.system_instructions": value}, kind)
        MESSAGES.validate_python(found.prompt + found.answer, strict=True)
        assert all(isinstance(text, str | None) for text in found[2:])
