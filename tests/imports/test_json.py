import json

import pytest

from tests.imports.files import Read, json_lines, refusal

GOOD = {"anchor": "q", "positive": "p"}
OTHER = {"anchor": "r", "positive": "s"}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + json_lines(GOOD, OTHER).replace("\n", "\r\n\r\n"),
        "\ufeff" + json_lines(GOOD) + "\ufeff" + json_lines(OTHER),
        json.dumps([GOOD, OTHER]),
        json.dumps([GOOD, OTHER], indent=2),
        f"[\n{json.dumps(GOOD)},\n{json.dumps(OTHER)}\n]",
        json.dumps(GOOD, indent=2) + "\n" + json.dumps(OTHER, indent=2),
    ],
)
def test_json_as_tools_write_it_gives_the_same_pairs(content):
    read = Read(content)
    assert (read.pairs, read.errors) == ([("q", "p"), ("r", "s")], [])


@pytest.mark.parametrize("first", ['["q", "p"]', "exported today", '{"anchor": "cut",', "42"])
def test_a_bad_first_line_costs_only_itself(first):
    read = Read(first + "\n" + json_lines(GOOD))
    assert (read.pairs, [line for line, _ in read.errors]) == ([("q", "p")], [1])


def test_a_key_first_seen_late_is_used_or_reported():
    late = {**OTHER, "negative": "n", "source": "web", "t": "faq"}
    read = Read(json_lines(*[GOOD] * 30, late, GOOD), tags_column="t")
    assert read.pairs[29:] == [("q", "p"), ("r", "s", "n"), ("q", "p")]
    assert (read.tags[30], read.layout.ignored_columns) == (("faq",), ["source"])


def test_a_label_first_seen_late_must_be_settled():
    assert refusal(json_lines(*[GOOD] * 30, {**OTHER, "label": 0})).code == "mapping_required"


def test_a_missing_positive_is_not_replaced_by_another_key():
    read = Read(json_lines({**GOOD, "context": "c"}, {"anchor": "r", "context": "c"}))
    assert (read.pairs, read.errors) == ([("q", "p")], [(2, "empty_text")])


def test_a_dpr_record_gives_each_positive_with_each_negative():
    record = {
        "question": "q",
        "answers": ["short"],
        "positive_ctxs": [{"title": "T", "text": "a"}, {"text": "b"}],
        "negative_ctxs": [{"text": "x"}],
        "hard_negative_ctxs": [{"text": "y"}],
    }
    assert Read(json.dumps([record])).pairs == [("q", p, n) for p in "ab" for n in "xy"]
    assert Read(json.dumps([record]), max_negatives=0).pairs == [("q", "a"), ("q", "b")]


def test_a_negative_equal_to_any_positive_of_its_record_is_rejected():
    read = Read(json_lines({"query": "q", "pos": ["a", "é"], "neg": [" e\u0301", "x"]}))
    assert read.pairs == [("q", "a", "x"), ("q", "é", "x")]
    assert read.errors == [(1, "negative_equals_positive")] * 2


def test_a_record_with_no_positive_is_one_rejected_row():
    read = Read(json_lines({"query": "q", "pos": [], "neg": ["x", "y"]}))
    assert read.errors == [(1, "empty_text")]


def test_only_texts_and_whole_numbers_are_values():
    values = [42, 7.0, 1.5, True, {"size": 2}, [["a"]], [{"title": "t"}], 1e30]
    read = Read(json_lines(*({"anchor": "q", "positive": value} for value in values)))
    assert read.pairs == [("q", "42"), ("q", "7")]
    assert read.errors == [(line, "not_text") for line in range(3, 9)]
    assert "Save it as text" in read.rejects[0].message


def test_an_array_rejects_bad_items_by_position():
    read = Read(json.dumps([GOOD, {"anchor": "q", "positive": "cut \ud83d"}, None, OTHER]))
    assert (read.lines, read.errors) == ([1, 4], [(2, "invalid_text"), (3, "not_an_object")])


@pytest.mark.parametrize("tail", ["", ",", ', {"anchor": "cu', ' {"a": 1}]', "] x", ",,]"])
def test_a_broken_array_fails_the_file(tail):
    assert refusal("[" + json.dumps(GOOD) + tail).code == "malformed_json"


def test_an_array_in_a_markdown_fence_fails_as_json():
    assert refusal(f"```json\n{json.dumps([GOOD], indent=2)}\n```").code == "malformed_json"


@pytest.mark.parametrize("padding", range(65_480, 65_540, 3))
def test_an_item_is_whole_wherever_the_window_ends(padding):
    item = '{"anchor":"\\u00e9\\ud83d\\ude00","positive":123456,"x":[true,-1.5e3]}'
    read = Read("[" + " " * padding + item + ",12345," + item + "]")
    assert (read.pairs, read.rejects[0].excerpt) == ([("é😀", "123456")] * 2, "12345")


def test_an_empty_array_has_no_rows():
    assert refusal(" [ ] ").code == "no_rows"


def test_a_whole_number_past_64_bits_is_rejected_in_lines_and_arrays_alike():
    numbers = 2**64 - 1, -(2**63), 2**64, -(2**63) - 1
    records = [{"anchor": "q", "positive": number} for number in numbers]
    for read in (Read(json_lines(*records), codes="keep"), Read(json.dumps(records), codes="keep")):
        assert read.pairs == [("q", str(number)) for number in numbers[:2]]
        assert read.errors == [(3, "not_text"), (4, "not_text")]
