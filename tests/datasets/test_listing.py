import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import ok, refused
from tests.support.curating import import_pairs, new_tag, promoted, save

# Letters with one, two and three cases, and all that LIKE, GLOB or a regular expression obeys.
ALPHABET = "aAsSſçÇσςΣıIiİßẞя中😀%_\\*?[]^-.$(|+{ \n"


def found(api, **filters):
    anchors = [pair["anchor"] for pair in api.pairs(**filters)]
    assert ok(api.get(f"{api.dataset}/examples", params=filters))["total_count"] == len(anchors)
    return anchors


def test_search_ignores_letter_case_and_nothing_else(api):
    ok(save(api, "1", "A AÇÃO certa"))
    ok(save(api, "2", "acao", negative="100% a_b c:\\d"))
    ok(save(api, "3 Ação", "1000 axb"))
    assert found(api, q="ação") == found(api, q="ac\u0327a\u0303o") == ["1", "3 Ação"]
    for literal in ("ACAO", "100%", "a_b", ":\\D"):
        assert found(api, q=literal) == ["2"]
    assert len(found(api, q="")) == 3
    for bad in ("x" * 257, "\0"):
        answer = api.get(f"{api.dataset}/examples", params={"q": bad})
        assert refused(answer) == (400, "invalid_request")


def test_search_agrees_with_case_folding_each_character(api):
    anchors = [f"<{first}{second}>" for first in ALPHABET for second in ALPHABET]
    import_pairs(api, anchors)

    def folded(text):
        return "|".join(["", *(ascii(character.casefold()) for character in text), ""])

    @settings(max_examples=60)
    @given(st.text(ALPHABET, min_size=1, max_size=2), st.sampled_from(["", ">"]))
    def check(start, end):
        assert found(api, q=start + end) == [a for a in anchors if folded(start + end) in folded(a)]

    check()


def test_filters_combine_and_every_page_has_the_whole_count(api):
    job = import_pairs(api, [f"Row {number}" for number in range(7)], tag="x")
    x = api.tags()["x"]["id"]
    ok(save(api, "row by hand", tag_ids=[x]))
    promoted(api, "+")
    assert found(api, q="row", origin="manual") == ["row by hand"]
    assert found(api, q="w 3", tag_id=x, import_id=job["id"]) == ["Row 3"]
    assert found(api, event_id="e") == found(api, origin="search_feedback") == ["q"]
    assert found(api, event_id="e", tag_id=x) == found(api, tag_id=new_tag(api, "y")) == []
    pages, cursor = [], {}
    for _ in range(3):
        params = {"q": "ROW", "limit": 3, **cursor}
        pages.append(ok(api.get(f"{api.dataset}/examples", params=params)))
        cursor = {"cursor": pages[-1]["next_cursor"]}
    assert [(len(page["data"]), page["total_count"]) for page in pages] == [(3, 8), (3, 8), (2, 8)]


def test_the_command_filters_and_shows_search_feedback_once(stack, api):
    ok(save(api, "Ação", origin="playground"))
    ok(save(api, "ação 2"))
    promoted(api, "+")
    table = stack.run("pairs", "--tag", "Retrieval_Feedback", api=api).stdout.splitlines()
    assert [line.split()[1:] for line in table[1:]] == [
        ["Ação", "p", "Playground", "retrieval_feedback"],
        ["q", "a", "Search", "feedback"],
    ]
    listed = stack.run("pairs", "-q", "AÇÃO", "--origin", "manual", "--json", api=api)
    assert json.loads(listed.stdout) == api.pairs(origin="manual")
