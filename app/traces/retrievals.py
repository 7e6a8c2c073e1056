"""Reading a retriever span as a retrieval event."""

from typing import Any, NamedTuple

from app.core.errors import InvalidRequest
from app.searches.schemas import MAX_RESULTS, EventIn
from app.traces import conventions
from app.traces.conventions import Attributes
from app.traces.schemas import as_json
from app.traces.service import NewSpan

_DOCUMENTS = "retrieval.documents."
_MODELS = ("embedding.model_name", "gen_ai.request.model")
_NO_TEXT = (None, "", "__REDACTED__")  # the last is OpenInference's mark for a hidden value
_LET_THROUGH = "Let the instrumentation record content"
_RAISE_LIMIT = "The SDK dropped some of its attributes. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"


class Retrieval(NamedTuple):
    """A retriever span whose resource names a project."""

    project: str
    span: NewSpan
    attributes: Attributes
    is_whole: bool  # the SDK dropped none of its attributes

    @property
    def is_search(self) -> bool:
        """Past its limit on attributes, an SDK may keep the documents and drop the kind."""
        return self.span.kind == "retrieval" or (
            not self.is_whole and any(name.startswith(_DOCUMENTS) for name in self.attributes)
        )

    @property
    def label(self) -> str:
        return f"The span {self.span.span_id} ({(self.span.name or '')[:50]!r})"


class Reading(NamedTuple):
    event: EventIn
    loss: str | None  # what of the span is not in the event


def read_event(retrieval: Retrieval) -> Reading:
    """Raises `InvalidRequest` if there is nothing to review."""
    attributes, span = retrieval.attributes, retrieval.span
    fix = _LET_THROUGH if retrieval.is_whole else _RAISE_LIMIT
    query, documents = _query(attributes), _documents(attributes)
    if not _is_text(query):
        raise InvalidRequest(f"It has no query in input.value. {fix}.")
    results = [_result(*one) for one in documents.items() if _is_text(one[1].get("content"))]
    if documents and not results:
        raise InvalidRequest(f"None of its documents has a document.content. {fix}.")
    event = {
        "event_id": f"{span.trace_id}-{span.span_id}",
        "query": query,
        "results": results[:MAX_RESULTS],
        "model": next((str(attributes[n])[:256] for n in _MODELS if attributes.get(n)), None),
        "trace_id": span.trace_id,
        "span_id": span.span_id,
    }
    loss = _loss(len(results), max(documents, default=-1) + 1, retrieval.is_whole)
    return Reading(EventIn.model_validate_json(as_json(event)), loss)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value.strip() not in _NO_TEXT


def _query(attributes: Attributes) -> Any:
    """Some frameworks record the retriever's arguments as an object."""
    given = conventions.input_of(attributes)
    return given.get("query") if isinstance(given, dict) else given


def _documents(attributes: Attributes) -> dict[int, Attributes]:
    """By place, from 0."""
    listed = conventions.parsed(attributes.get("gen_ai.retrieval.documents", []))
    places = enumerate(listed if isinstance(listed, list) else [listed])
    return conventions.gathered(attributes, _DOCUMENTS) or {
        place: document if isinstance(document, dict) else {} for place, document in places
    }


def _result(place: int, document: Attributes) -> dict[str, Any]:
    rest = {name: value for name, value in document.items() if name != "content"}
    if "metadata" in rest:
        rest["metadata"] = conventions.parsed(rest["metadata"])
    return {"rank": place + 1, "text": document["content"], "metadata": rest or None}


def _loss(with_text: int, retrieved: int, is_whole: bool) -> str | None:
    if with_text > MAX_RESULTS:
        return f"only its first {MAX_RESULTS} documents, which is the limit."
    if not is_whole:
        return f"{with_text} documents, which may not be all. {_RAISE_LIMIT}."
    if with_text < retrieved:
        return f"only the {with_text} of its {retrieved:,} documents that have content."
    return None
