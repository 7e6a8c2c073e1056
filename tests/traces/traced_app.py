"""A small product, traced by real instrumentors: `python traced_app.py FAMILY`.

It calls a model of its own on loopback, and exports as the `OTEL_*` variables say. It is a process
of its own because instrumentors patch libraries for good.
"""

import json
import sys
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pkgutil import resolve_name

import openai
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from opentelemetry import baggage, context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

INSTRUMENTORS = {
    "openinference": [
        "openinference.instrumentation.openai:OpenAIInstrumentor",
        "openinference.instrumentation.langchain:LangChainInstrumentor",
    ],
    "openllmetry": [
        "opentelemetry.instrumentation.openai:OpenAIInstrumentor",
        "opentelemetry.instrumentation.langchain:LangchainInstrumentor",
    ],
    "opentelemetry": [
        "opentelemetry.instrumentation.genai.openai:OpenAIInstrumentor",
        "opentelemetry.instrumentation.genai.langchain:LangChainInstrumentor",
    ],
}
FUNCTION = {"name": "weather", "arguments": '{"city": "Belém"}'}
CALL = {"content": None, "tool_calls": [{"id": "call-1", "type": "function", "function": FUNCTION}]}
ANSWER = {"content": "It rains.", "reasoning_content": "The tool says rain."}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = ANSWER if asked["messages"][-1]["role"] == "tool" else CALL
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
        body = {"id": "c", "object": "chat.completion", "model": "small-1", "choices": [choice]}
        is_broken = asked["model"] == "broken"
        self.send_response(400 if is_broken else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        error = {"error": {"message": "No such model"}}
        self.wfile.write(json.dumps(error if is_broken else body).encode())

    def log_message(self, *_):
        pass


class Articles(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        found = [Document("It rains daily.", id="a"), Document("Bring a coat.", id="b")]
        return found if "rain" in query else []


@tool
def weather(city: str) -> str:
    """Today's weather."""
    return "rain"


class NamesTheUser(SpanProcessor):
    """The official instrumentors record no user themselves."""

    def on_start(self, span, parent_context=None):
        span.set_attributes(baggage.get_all(parent_context))


def serve_one_user(family, provider, scope):
    if family == "openinference":
        using = resolve_name("openinference.instrumentation:using_attributes")
        scope.enter_context(using(user_id="user-7", session_id="chat-1"))
    elif family == "opentelemetry":
        provider.add_span_processor(NamesTheUser())
        context.attach(baggage.set_baggage("user.id", "user-7"))


def chat(url):
    create = openai.OpenAI(base_url=url, api_key="none", max_retries=0).chat.completions.create
    question = {"role": "user", "content": "Weather in Belém?"}
    turns = [{"role": "system", "content": "Be brief."}, question]
    call = create(model="small", messages=turns, user="user-7").choices[0].message
    config = {"metadata": {"user_id": "user-7", "session_id": "chat-1"}}
    result = weather.invoke({"city": "Belém"}, config)
    turns.append(call.model_dump(exclude_unset=True))
    turns.append({"role": "tool", "tool_call_id": "call-1", "content": result})
    create(model="small", messages=turns, user="user-7")
    with suppress(openai.BadRequestError):
        create(model="broken", messages=[question], user="user-7")
    for query in ("rain in Belém", "snow"):
        Articles().invoke(query, config)


def main(family):
    model, provider = HTTPServer(("127.0.0.1", 0), Model), TracerProvider()
    threading.Thread(target=model.serve_forever, daemon=True).start()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    for name in INSTRUMENTORS[family]:
        # They ask for all of LangChain, and use only its core.
        resolve_name(name)().instrument(tracer_provider=provider, skip_dep_check=True)
    with ExitStack() as scope:
        serve_one_user(family, provider, scope)
        chat(f"http://127.0.0.1:{model.server_port}/v1")
    provider.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
