"""What real instrumentors send, read back."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.api import ok

APP = Path(__file__).with_name("traced_app.py")
QUESTION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Weather in Belém?"},
]
FUNCTION = {"name": "weather", "arguments": {"city": "Belém"}}
CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "call-1", "type": "function", "function": FUNCTION}],
}
RESULT = {"role": "tool", "content": "rain", "tool_call_id": "call-1"}


@pytest.fixture
def stack(shared_stack):
    return shared_stack("sqlite")


def run_app(stack, api, family, **more):
    """The spans, oldest first, and the events. The app inherits no variable, so no other host."""
    events = f"{api.dataset}/retrieval-events"
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": stack.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{api.key}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "deflate",
        "OTEL_RESOURCE_ATTRIBUTES": "feedline.project=default",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
        "LANGSMITH_TRACING": "false",
    }
    subprocess.run([sys.executable, APP, family], env=variables | more, check=True, timeout=120)
    found = {e["query"]: [one["text"] for one in e["results"]] for e in api.everything(events)}
    spans = api.everything("/api/v1/spans")
    return sorted(spans, key=lambda span: datetime.fromisoformat(span["started_at"])), found


def turns(span):
    """With arguments parsed, since each instrumentor spaces them in its own way."""
    for message in span["messages"]:
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return span["messages"]


def problems(api):
    return {one["cause"]: one for one in ok(api.get("/api/v1/export-problems"))["data"]}


@pytest.mark.parametrize("family", ["openinference", "openllmetry", "opentelemetry"])
def test_a_chat_with_a_tool_a_failure_and_a_retriever(stack, api, family):
    spans, events = run_app(stack, api, family)
    call, tool, answer, failure, search, _ = spans
    is_official = family == "opentelemetry"

    assert {span["user_id"] for span in spans} == {"user-7"}
    assert [span["status"] for span in spans] == ["ok", "ok", "ok", "error", "ok", "ok"]
    assert (call["kind"], call["model"]) == ("chat_completion", "small-1")
    assert (turns(call), call["input_text"]) == ([*QUESTION, CALL], "Weather in Belém?")
    assert call["output_text"].startswith("weather({")
    assert ("Belém" in tool["input_text"], tool["output_text"]) == (True, "rain")

    reasoning = {} if is_official else {"reasoning": "The tool says rain."}
    said = {"role": "assistant", "content": "It rains."} | reasoning
    assert turns(answer) == [*QUESTION, CALL, RESULT, said]
    assert (answer["input_message_count"], answer["output_text"]) == (4, "It rains.")
    assert "No such model" in failure["error"]
    assert (failure["messages"], failure["output_text"]) == (QUESTION[1:], None)

    assert (search["kind"], search["input_text"]) == ("retrieval", "rain in Belém")
    if is_official:  # its documents have only an id and a score
        assert "rain in Belém" not in events
        assert "document.content" in problems(api)["no_event"]["message"]
    else:
        assert events == {"rain in Belém": ["It rains daily.", "Bring a coat."], "snow": []}
        assert search["output_text"] == "It rains daily.\n\nBring a coat."
        assert (search["session_id"], problems(api)) == ("chat-1", {})


def test_a_search_whose_documents_were_hidden_is_not_one_that_found_nothing(stack, api):
    _, events = run_app(stack, api, "openinference", OPENINFERENCE_HIDE_OUTPUTS="true")
    assert events == {}
    assert problems(api)["no_event"]["spans"] == 2
