"""A shop's help search, traced with OpenTelemetry. It knows nothing of Feedline."""

import json
import re
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

HERE = Path(__file__).parent
ARTICLES = json.loads((HERE / "articles.json").read_text())

provider = TracerProvider()  # it and the exporter take their settings from OTEL_* variables
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("help-search")


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def retrieve(question):
    """A poor retriever, with much to learn: it counts shared words."""
    return sorted(ARTICLES, key=lambda name: -len(words(ARTICLES[name]) & words(question)))[:2]


def search(question):
    with tracer.start_as_current_span("search") as span:
        span.set_attribute("openinference.span.kind", "RETRIEVER")
        span.set_attribute("input.value", question)
        found = retrieve(question)
        for place, name in enumerate(found):
            span.set_attribute(f"retrieval.documents.{place}.document.id", name)
            span.set_attribute(f"retrieval.documents.{place}.document.content", ARTICLES[name])
        return found


for line in (HERE / "questions.jsonl").read_text().splitlines():
    question = json.loads(line)["question"]
    print(f"{question:<42}{', '.join(search(question))}")
provider.shutdown()
