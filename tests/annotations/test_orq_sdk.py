"""orq.ai's Python SDK, unchanged, given only the address and the key."""

import pytest
from orq_ai_sdk import Orq, models

from tests.support.api import ok
from tests.support.feedback import Span, define
from tests.support.servers import eventually

VALUES = {
    "rating": 4,
    "verdict": "good",
    "defects": ["wrong", "long"],
    "helpful": True,
    "note": "Muito bom",
    "answer": "Brasília",
}


def test_the_sdk_sets_every_type_corrects_an_evaluator_and_removes_both(api, stack):
    define(api)
    span = Span(api, "run/2024/7", "call/1").send()
    parent = ok(span.evaluate(2, "number"))["id"]
    entries = [{"key": key, "value": value} for key, value in VALUES.items()]
    correction = {"parent_annotation_id": parent, "value": 5, "explanation": "Too harsh"}
    shared = {**span.ids, "metadata": {"identity_id": "ana"}}
    with Orq(api_key=api.key, server_url=stack.url) as orq:
        orq.annotations.create(annotations=[*entries, correction], **shared)
        values = eventually(span.values)
        assert values == {(key, "ana"): value for key, value in VALUES.items()}
        assert type(values["rating", "ana"]) is int
        [evaluation] = span.read()["evaluations"]
        assert (evaluation["value"], evaluation["effective_value"]) == (2, 5)
        assert evaluation["corrections"][0]["explanation"] == "Too harsh"

        orq.annotations.delete(keys=list(VALUES), parent_annotation_ids=[parent], **shared)
        eventually(lambda: not span.values())
        [evaluation] = span.read()["evaluations"]
        assert (evaluation["corrections"], evaluation["effective_value"]) == ([], 2)


def test_a_wrong_key_raises_the_sdks_error_response(stack):
    entries = [{"key": "rating", "value": 4}]
    orq = Orq(api_key="wrong", server_url=stack.url)
    with orq, pytest.raises(models.ErrorResponse, match="wrong or revoked"):
        orq.annotations.create(trace_id="t", span_id="s", annotations=entries)
