import pytest
from pydantic import ValidationError

from app.imports.options import ReadOptions
from tests.imports.files import H, Read, json_lines, refusal


def test_the_best_name_wins():
    read = Read("context,answer,question,query\nc,a,qn,qy")
    assert (read.pairs, read.layout.ignored_columns) == ([("qy", "a")], ["context", "question"])


def test_every_negative_column_is_used_in_order():
    content = "anchor,positive,negative_10,Negative 2,negative_1\nq,p,ten,two,\n"
    assert Read(content).pairs == [("q", "p", "two"), ("q", "p", "ten")]
    assert Read(content, max_negatives=1).pairs == [("q", "p", "two")]
    assert Read(content, negative=["negative_10"]).pairs == [("q", "p", "ten")]
    assert Read(content, negative=[""]).pairs == [("q", "p")]


def test_twin_columns_as_pandas_names_them_are_all_used():
    read = Read("query,positive,negative,negative.1\nq,p,m,n")
    assert read.pairs == [("q", "p", "m"), ("q", "p", "n")]


def test_late_keys_do_not_unseat_the_positive():
    late = {"q": "q", "a": "p", "b": "x", "context": "c"}
    assert Read(json_lines(*[{"q": "q", "a": "p"}] * 1100, late)).pairs == [("q", "p")] * 1101


@pytest.mark.parametrize(
    ("where", "kept", "other"),
    [
        ("=カード", "ｶｰﾄﾞ", "カート"),
        ("=ปู", "ปู", "ปี"),
        ("=कुल", "कुल", "कल"),
        ("=cafe", "Café", "cafes"),
        (">=2024-01-01", "2024-01-05", "31/12/2020"),
        ("<=2024-01-31", "2024-01-31 10:00", "2024-02-01"),
        (">2024-01-31T09:00", "2024-01-31 10:00", "2024-01-31 08:00"),
    ],
)
def test_where_tells_apart_what_a_reader_would(where, kept, other):
    assert Read(f"q,a,kind\nq,p,{kept}\nq,x,{other}", where=[f"kind{where}"]).pairs == [("q", "p")]


@pytest.mark.parametrize("name", ["ラベル", "label.1"])
def test_a_verdict_is_known_by_a_name_with_marks_or_a_number(name):
    assert name in refusal(f"q,a,{name}\nq,p,1\nr,x,0").cause


def test_a_named_column_loses_the_role_its_name_suggests():
    assert Read("question,answer,context\nq,a,c", anchor="answer").pairs == [("a", "c")]


def test_unknown_names_are_listed_with_what_is_wanted():
    error = refusal("Export\ntitle;body\nq;p\nr;s")
    assert error.code == "mapping_required"
    assert error.details == [{"columns": ["title", "body"]}]
    assert "anchor=NAME&positive=NAME" in error.message
    assert Read("title;body\nq;p", anchor="TITLE", positive="body").pairs == [("q", "p")]


@pytest.mark.parametrize("content", [H + "q,p", json_lines({"anchor": "q", "positive": "p"})])
@pytest.mark.parametrize("option", [{"negative": ["oops"]}, {"label": "oops"}, {"anchor": "oops"}])
def test_an_option_that_names_no_column_fails_the_file(content, option):
    error = refusal(content, **option)
    assert (error.code, "oops" in error.message) == ("mapping_required", True)


def test_one_column_cannot_have_two_roles():
    assert refusal(H + "q,p", anchor="anchor", positive="anchor").code == "mapping_required"


def test_two_columns_of_one_name_are_settled_by_position():
    content = "question,answer,answer,note,note\nq,first,second,,"
    assert [fix.options for fix in refusal(content).fixes] == [{"positive": at} for at in "23"]
    assert Read(content, positive="3").pairs == [("q", "second")]


@pytest.mark.parametrize("column", ["label\nq,p,1", "Score\nq,p,0.25", "relevance\nq,p,Não"])
def test_a_column_of_judgements_must_be_settled(column):
    content = "query,passage," + column
    assert refusal(content).code == "mapping_required"
    assert refusal(content, anchor="query", positive="passage").code == "mapping_required"
    assert Read(content, ignore=[column.partition("\n")[0]]).pairs == [("q", "p")]


@pytest.mark.parametrize("rest", ["label\nq,p,billing", "negative,score\nq,p,n,0.5"])
def test_topics_and_scored_triplets_raise_no_doubt(rest):
    assert len(Read("query,passage," + rest).pairs) == 1


def test_ids_are_not_taken_for_texts():
    content = "query,positive\n12,345\n13,346"
    assert "ids" in refusal(content).message
    assert Read(content, anchor="query", positive="positive").pairs[0] == ("12", "345")


def test_a_label_keeps_or_rejects_its_row():
    labels = ["1", "TRUE", " yes", "Sim", "0", "false", "No", "NÃO", "2", ""]
    read = Read("q,a,ok\n" + "".join(f"q,p,{label}\n" for label in labels), label="ok")
    assert read.lines == [2, 3, 4, 5]
    assert [error for _, error in read.errors] == ["not_relevant"] * 4 + ["invalid_label"] * 2


def test_tags_are_a_list_or_names_between_commas():
    cells = [" faq, cafe\u0301 ,", ["a, b", 2024], None, "x" * 101, ["a\tb"], 1.5]
    read = Read(json_lines(*({"q": "q", "a": "p", "t": cell} for cell in cells)), tags_column="t")
    assert read.tags == [("faq", "café"), ("a, b", "2024"), ()]
    assert read.errors == [(4, "invalid_tag"), (5, "invalid_tag"), (6, "not_text")]


@pytest.mark.parametrize(
    "option",
    [{"encoding": "zip"}, {"encoding": "nope"}, {"encoding": "idna"}, {"delimiter": ";;"}],
)
def test_an_unusable_option_is_refused(option):
    with pytest.raises(ValidationError):
        ReadOptions(**option)
