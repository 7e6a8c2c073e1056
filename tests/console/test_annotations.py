import pytest
from playwright.sync_api import expect

from tests.support.api import ok

DEFINITIONS = "/api/v1/annotation-definitions"
SPAN = "/traces/t%3F1/spans/s%231"
SPAN_PAGE = "/traces/span?trace_id=t%3F1&span_id=s%231"


@pytest.fixture
def span(api):
    for key, shape in {
        "rating": {"type": "range", "min": 1, "max": 5},
        "defects": {"type": "multi_select", "options": ["wrong", "rude"]},
        "note": {"type": "text"},
    }.items():
        ok(api.post(DEFINITIONS, json={"key": key, "title": key.title(), **shape}))
    question = [{"role": "user", "content": "Where is my parcel?"}]
    sent = {"trace_id": "t?1", "span_id": "s#1", "kind": "deployment", "name": "support"}
    ok(api.post("/api/v1/spans", json=sent | {"input": question, "output": "In Porto."}))
    return lambda: ok(api.get(f"/api/v1{SPAN}"))


def evaluate(api, name, value=True):
    sent = {"name": name, "output_type": "boolean", "value": value, "explanation": "It cites."}
    return ok(api.post(f"/api/v1{SPAN}/evaluations", json=sent))["id"]


def values(span):
    return {(one["key"], one["identity_id"]): one["value"] for one in span()["annotations"]}


def test_values_are_added_changed_and_removed(tab, api, span):
    api.succeeded(
        api.post(f"/v2{SPAN}/annotation", json={"annotations": [{"key": "rating", "value": 1}]})
    )
    expect(tab.open("/traces").row("Where is my parcel?")).to_contain_text("rating: 1")
    tab.link("support").click()
    tab.get_by_role("textbox", name="Note").fill("Too short")
    for name in ("2", "4", "wrong", "rude", "Save"):
        tab.button(name).click()
    expect(tab.get_by_role("group", name="Note").get_by_role("listitem")).to_contain_text(
        "Too short"
    )
    me = f"key {ok(api.get('/api/v1/keys'))['data'][0]['id']}"
    assert values(span) == {
        ("rating", None): 1,
        ("rating", me): 4,
        ("defects", me): ["wrong", "rude"],
        ("note", me): "Too short",
    }

    tab.open("/logs").link("support").click()
    for name in ("wrong", f"Remove Rating by {me}", f"Remove Note by {me}"):
        tab.button(name).click()
    tab.button("Remove Rating by anonymous").click()
    expect(tab.dialog).to_contain_text("anonymous gave “1”")
    tab.submit("Remove")
    expect(tab.region("Annotations").get_by_role("listitem")).to_have_count(1)
    assert values(span) == {("defects", me): ["rude"]}

    tab.button("Delete trace").click()
    tab.button("Delete trace", tab.dialog).click()
    expect(tab.main).to_contain_text("No logs yet")


def test_a_correction_stands_beside_the_original(tab, api, span):
    evaluate(api, "grounded")
    tab.open(SPAN_PAGE).get_by_title("Change your name").click()
    tab.get_by_label("Reviewer", exact=True).fill("qa")
    tab.button("Save", tab.dialog).click()
    expect(tab.button("As qa")).to_be_visible()
    tab.button("Correct").click()
    tab.get_by_label("Explanation").fill("The source says Lisbon.")
    tab.submit("Save correction")
    verdicts = tab.locator(".verdict")
    expect(verdicts).to_have_text(
        ["OriginalYesIt cites.", "Corrected by qaNoThe source says Lisbon."]
    )
    [stored] = span()["evaluations"]
    assert (stored["value"], stored["effective_value"]) == (True, False)

    tab.button("Remove the correction by qa").click()
    expect(verdicts).to_have_count(1)
    assert span()["evaluations"][0]["corrections"] == []


def test_definitions_are_made_changed_and_deleted(tab, api):
    tab.open("/definitions").button("New definition").first.click()
    for name, text in {"Title": "Tone", "Key": "tone", "Options": "warm\ncold, curt\n"}.items():
        tab.get_by_label(name, exact=True).fill(text)
    tab.submit("Save")
    assert ok(api.get(f"{DEFINITIONS}/tone"))["options"] == ["warm", "cold, curt"]

    tab.button("Edit tone").click()
    tab.get_by_label("Type").select_option("range")
    tab.get_by_label("Highest").fill("10")
    tab.submit("Save")
    expect(tab.row("Tone")).to_contain_text("1 to 10")

    tab.button("Delete tone").click()
    tab.submit("Delete definition")
    assert ok(api.get(DEFINITIONS))["data"] == []


def test_charts_count_ratings_defects_and_overruled_evaluators(tab, api, span):
    entries = [
        {"key": "rating", "value": 5, "identity_id": "a"},
        {"key": "rating", "value": 2, "identity_id": "b"},
        {"key": "rating", "value": 1, "identity_id": "c", "occurred_at": "2020-01-01T00:00:00Z"},
        {"key": "defects", "value": ["wrong", "rude"], "identity_id": "a"},
        {"key": "defects", "value": ["wrong"], "identity_id": "b"},
        {"parent_annotation_id": evaluate(api, "grounded"), "value": False},
    ]
    evaluate(api, "grounded", False)
    items = [{"trace_id": "t?1", "span_id": "s#1", **entry} for entry in entries]
    api.succeeded(api.post("/api/v1/annotation-batches", json={"items": items}))

    expect(tab.open("/annotations").region("Rating")).to_contain_text("2 annotations · mean 3.5")
    expect(tab.region("Defects").locator(".legend > *")).to_have_text(["wrong 2", "rude 1"])
    expect(tab.region("Evaluators overruled")).to_contain_text("1 of 250%")
    tab.get_by_label("Period").select_option("7")
    expect(tab.region("Rating").locator(".column")).to_have_count(7)
    tab.get_by_label("Key").select_option("rating")
    expect(tab.rows).to_have_count(2)


def test_two_people_with_their_own_keys_keep_their_own_values(tab, new_tab, stack, api, span):
    others = [stack.client(api.owner), stack.client(api.owner, "review", "ana")]
    tabs = [tab, *(new_tab(stack, other) for other in others)]
    for rating, one in enumerate(tabs, 1):
        one.open(SPAN_PAGE).button(str(rating)).dblclick()
        expect(one.get_by_role("group", name="Rating").get_by_role("listitem")).to_have_count(
            rating
        )
    assert sorted(values(span).values()) == [1, 2, 3]
    expect(tabs[-1].get_by_role("button", name="Remove")).to_have_count(1)


def test_typing_survives_a_save_that_ends_meanwhile(tab, span):
    held = []
    tab.open(SPAN_PAGE).route("**/annotation", lambda request: held.append(request), times=1)
    note = tab.get_by_role("textbox", name="Note")
    tab.button("4").click()
    note.fill("Too short")
    note.press("Home")
    tab.keyboard.type("Far")
    held.pop().continue_()
    expect(tab.get_by_role("group", name="Rating").get_by_role("listitem")).to_have_count(1)
    tab.keyboard.type(" too: ")
    expect(note).to_have_value("Far too: Too short")


def test_every_definition_is_listed_and_a_colleagues_change_is_not_lost_unseen(tab, api, span):
    for number in range(100):
        ok(api.post(DEFINITIONS, json={"key": f"k{number}", "title": "K", "type": "boolean"}))
    expect(tab.open(SPAN_PAGE).get_by_role("group", name="K", exact=True)).to_have_count(100)
    expect(tab.open("/definitions").rows).to_have_count(103)

    tab.button("Edit defects").click()
    theirs = {"title": "Defects", "type": "multi_select", "options": ["wrong", "rude", "long"]}
    ok(api.put(f"{DEFINITIONS}/defects", json=theirs))
    tab.get_by_label("Title", exact=True).fill("Faults")
    tab.button("Save").click()
    expect(tab.dialog).to_contain_text("Someone else has changed this")
    assert ok(api.get(f"{DEFINITIONS}/defects"))["options"] == theirs["options"]
