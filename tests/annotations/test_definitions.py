from tests.support.api import ok, refused
from tests.support.feedback import DEFINITIONS, TYPES, Span, define

RATING = f"{DEFINITIONS}/rating"
IN_USE = (409, "annotation_definition_in_use")


def change(api, key, **fields):
    return api.put(f"{DEFINITIONS}/{key}", json={"title": "Changed", **TYPES[key], **fields})


def test_a_definition_is_created_read_changed_and_deleted(api, stack):
    sent = {"key": "rating", "title": "Rating", "type": "range", "min": 0, "max": 0.5}
    created = ok(api.post(DEFINITIONS, json=sent), 201)
    assert created == sent | {"options": None} == ok(api.get(RATING))
    assert ok(api.post(DEFINITIONS, json=sent), 200) == created
    assert refused(api.post(DEFINITIONS, json=sent | {"max": 9}))[0] == 409
    assert refused(stack.client().get(RATING))[0] == 404
    changed = ok(api.put(RATING, json={"title": "Thumb", "type": "boolean"}))
    assert api.everything(DEFINITIONS) == [changed]
    ok(api.delete(RATING), 204)
    assert refused(api.get(RATING)) == (404, "annotation_definition_not_found")


def test_definitions_come_in_pages(api):
    define(api)
    assert len(ok(api.get(DEFINITIONS, params={"limit": 4}))["data"]) == 4
    assert [one["key"] for one in api.everything(DEFINITIONS, limit=4)] == list(TYPES)


def test_fields_must_fit_the_type(api):
    for fields in (
        {"type": "range", "min": 1},
        {"type": "range", "min": 2, "max": 1},
        {"type": "single_select"},
        {"type": "multi_select", "options": []},
        {"type": "single_select", "options": ["a", "a"]},
        {"type": "single_select", "options": [1, 2]},
        {"type": "boolean", "options": ["a"]},
        {"type": "text", "max": 3},
    ):
        response = api.post(DEFINITIONS, json={"key": "k", "title": "K", **fields})
        assert refused(response) == (400, "invalid_request")


def test_a_change_that_would_orphan_stored_values_is_refused(api):
    define(api, "rating", "defects", "note")
    span = Span(api).send()
    ok(span.annotate(rating=4, defects=["rude"], note="fine"))
    assert refused(change(api, "rating", max=3)) == IN_USE
    assert refused(change(api, "defects", options=["wrong", "long"])) == IN_USE
    assert refused(change(api, "note", type="boolean")) == IN_USE
    assert refused(api.delete(RATING)) == IN_USE
    ok(change(api, "rating", min=4, max=10))
    ok(change(api, "defects", options=["rude", "late"]))
    ok(span.remove(keys=["rating"]))
    ok(api.delete(RATING), 204)
