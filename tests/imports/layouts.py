"""Files whose meaning is easy to misread, each with the pairs that are right."""

import io
import json
import zipfile
from dataclasses import dataclass

import openpyxl

from tests.imports.files import json_lines, parquet_file, xlsx_file

QP, QPN, RIGHT = [("q", "p")], [("q", "p", "n")], [("q", "right")]
PERU = "Capital of Peru?,Quito,Lima,Bogota,La Paz,B"


@dataclass
class Case:
    content: str | bytes
    pairs: list[tuple[str, ...]] | None  # None if no option can give the right ones
    refused: str | None = None  # the error with only `options`; its advice must give `pairs`
    options: dict | None = None
    chosen: dict | None = None  # what a person would put for a placeholder, or pick from a list
    rejects: tuple[str, ...] = ()


def asks(content, pairs, *rejects, options=None, **chosen):
    return Case(content, pairs, "mapping_required", options, chosen, rejects)


def judged(name, yes, no, **how):
    content = f"query,passage,{name}\nq,right,{yes}\nq,wrong,{no}"
    return asks(content, RIGHT, "not_relevant", **how)


def judged_thrice(name, yes, no, **how):
    """Enough anchors to show that the column tells their rows apart."""
    rows = "".join(f"{anchor},right,{yes}\n{anchor},wrong,{no}\n" for anchor in "qrs")
    pairs = [(anchor, "right") for anchor in "qrs"]
    return asks(f"query,passage,{name}\n{rows}", pairs, *["not_relevant"] * 3, **how)


def sheet(*values, format="General"):
    workbook = openpyxl.Workbook()
    for row in (["question", "answer"], ["q", "p"], *(["r", value] for value in values)):
        workbook.active.append(row)
    for (cell,) in workbook.active["B3:B9"]:
        cell.number_format = format
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def with_saved_zero(content):
    """As a library saves a formula that it cannot calculate."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            part = old.read(name)
            for empty in (b"<v/>", b"<v />", b"<v></v>"):
                part = part.replace(empty, b"<v>0</v>")
            new.writestr(name, part)
    return file.getvalue()


def with_hidden_sheet():
    content = xlsx_file(
        New=[["Thema", "Text"], ["q", "p"]], Old=[["question", "answer"], ["x", "y"]]
    )
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    workbook["Old"].sheet_state = "hidden"
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def chat(*turns):
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


BLANK_AT_FIRST = "query,passage,label\n" + "q,unjudged,\n" * 25 + "q,right,1\nq,wrong,0"
SELECTED = [{"text": "right", "is_selected": 1}, {"text": "wrong", "is_selected": 0}]
SQUAD = {
    "version": "1.1",
    "data": [
        {
            "title": "Peru",
            "paragraphs": [
                {"context": "c1", "qas": [{"question": "q1", "answers": [{"text": "x"}]}]},
                {"context": "nothing asked", "qas": []},
                {"qas": [{"question": "q2", "id": 7}, {"question": "q3"}], "context": "c2"},
            ],
        }
    ],
}
IMPOSSIBLE = [{"question": "q", "is_impossible": False}, {"question": "r", "is_impossible": True}]

VERDICTS = {
    "a comma that may stand for thousands": Case(
        'query,passage,views\nq,right,"0,500"\nq,wrong,"1,200"',
        RIGHT,
        options={"where": "views<=500"},
        rejects=("not_relevant",),
    ),
    "relevant and irrelevant": judged("label", "relevant", "irrelevant"),
    "entailment": judged("label", "entailment", "contradiction"),
    "Y and N": judged("label", "Y", "N"),
    "verdict words under any name": judged("Einschätzung", "Relevant", "Not relevant"),
    "a tick or nothing": judged("relevant", "x", ""),
    "ticks and crosses": judged("Relevant?", "✓", "✗"),
    "Y for incorrect": judged("incorrect", "N", "Y"),
    "thumbs": judged("reaction", "👍", "👎"),
    "richtig and falsch": judged("Urteil", "richtig", "falsch"),
    "accepted and rejected": judged_thrice("status", "accepted", "rejected"),
    "grades in words": judged_thrice("grade", "Perfect", "Poor", where="grade=Perfect"),
    "a scale down to irrelevant": judged_thrice("esci", "Exact", "Irrelevant", where="esci=Exact"),
    "a yes that blames": judged_thrice("spam", "no", "yes", where=["spam!=yes"]),
    "is_selected": judged("is_selected", 1, 0),
    "target": judged("target", 1, 0),
    "is_impossible": judged("is_impossible", 0, 1),
    "is_impossible as the label": judged("is_impossible", 0, 1, options={"label": "is_impossible"}),
    "a label that starts blank": asks(
        BLANK_AT_FIRST, RIGHT, *["invalid_label"] * 25, "not_relevant"
    ),
    "a label beside empty negatives": asks(
        "query,passage,negative,label\nq,right,,1\nq,wrong,,0", RIGHT, "not_relevant"
    ),
    "a list of labels": asks(
        parquet_file({"query": ["q"], "answer": [["right", "wrong"]], "labels": [[1, 0]]}),
        RIGHT,
        "not_relevant",
    ),
    "a label in each positive": asks(
        json_lines({"query": "q", "positives": SELECTED}), RIGHT, "not_relevant"
    ),
    "the same, named by its last part": Case(
        json_lines({"query": "q", "positives": SELECTED}),
        RIGHT,
        options={"label": "is_selected"},
        rejects=("not_relevant",),
    ),
    "the same, as columns of a struct": asks(
        parquet_file(
            {
                "query": ["q"],
                "passages": [{"is_selected": [0, 1], "passage_text": ["wrong", "right"]}],
            }
        ),
        RIGHT,
        "not_relevant",
    ),
    "a label after naming the texts": asks(
        "question,sentence,label\nq,right,1\nq,wrong,0", RIGHT, "not_relevant", positive="sentence"
    ),
    "a label with both texts named": judged(
        "label", 1, 0, options={"anchor": "query", "positive": "passage"}
    ),
    "a label kept as metadata": judged("label", 1, 0, options={"metadata_column": "label"}),
    "a score": judged("score", 5, 1),
    "a score as the label": judged("score", 5, 1, options={"label": "score"}),
    "numbered classes": judged("label", 0, 2, where="label=0"),
    "1.0 and 0.0": Case(
        "query,passage,label\nq,right,1.0\nq,wrong,0.0",
        RIGHT,
        options={"label": "label"},
        rejects=("not_relevant",),
    ),
    "a label with no header": asks(
        "q\tright\t1\nq\twrong\t0",
        RIGHT,
        "not_relevant",
        options={"header": False, "anchor": "1", "positive": "2"},
    ),
    "scores with no header": asks(
        "1\tq\tright\t4.5\n2\tr\twrong\t0.5",
        RIGHT,
        "not_relevant",
        options={"header": False, "anchor": "2", "positive": "3"},
    ),
    "unanswerable questions": asks(
        json.dumps([{"context": "p", "qas": IMPOSSIBLE}]), QP, "not_relevant"
    ),
    "an ordinary export": Case(
        "id,category,question,answer,updated,views,published,rating,sentiment\n"
        "1,billing,q,p,2024-01-02,17,yes,4,positive\n2,match day,r,s,2024-01-03,0,no,1,negative",
        [("q", "p"), ("r", "s")],
    ),
    "a label under metadata": Case(
        json_lines({"query": "q", "pos": "p", "metadata": {"label": 0}}), QP
    ),
    "scores beside negatives": Case(
        json_lines(
            {"query": "q", "pos": ["p"], "neg": ["n"], "pos_scores": [1], "neg_scores": [0]}
        ),
        QPN,
    ),
}

PARTS_OF_THE_PAIR = {
    "a second answer beside one with no number": Case(
        "question,answer,answer2\nq,first,second", [("q", "first"), ("q", "second")]
    ),
    "hard_negatives": Case(
        json_lines({"query": "q", "positive": "p", "hard_negatives": ["n"]}), QPN
    ),
    **{
        name: Case(f"query,positive,{name}\nq,p,n", QPN)
        for name in ("hard_neg", "neg_1", "negative_text", "HardNegative2", "负例")
    },
    "negatives under an odd name": asks("query,positive,tricky_negative\nq,p,n", QPN),
    "a wrong answer": asks("question,answer,wrong_answer\nq,p,n", QPN),
    "a rejected answer": asks("question,answer,rejected_answer\nq,p,n", QPN),
    "what is not relevant": asks("question,answer,non_relevant\nq,p,n", QPN),
    "facts about negatives": Case("question,answer,negative_votes,rejected\nq,p,3,no", QP),
    "numbered positives": Case("query,positive_1,positive_2\nq,a,b", [("q", "a"), ("q", "b")]),
    "chosen and rejected": Case(json_lines({"prompt": "q", "chosen": "p", "rejected": "n"}), QPN),
    "chosen and rejected chats": Case(
        json_lines(
            {
                "chosen": chat(("user", "q"), ("assistant", "p"))["messages"],
                "rejected": chat(("user", "q"), ("assistant", "n"))["messages"],
            }
        ),
        QPN,
    ),
    "turns with typed parts": Case(
        json_lines(
            {
                "conversations": [{"from": "human", "value": "q"}],
                "chosen": {"from": "gpt", "value": "p"},
                "rejected_messages": [
                    {"role": "assistant", "content": [{"type": "text", "value": "n"}]}
                ],
            }
        ),
        QPN,
    ),
    "an instruction and its input": Case(
        json_lines(
            {"instruction": "Translate", "input": "olá", "output": "hello"},
            {"instruction": "q", "input": "", "output": "p"},
        ),
        [("Translate\n\nolá", "hello"), *QP],
    ),
    "an instruction named alone": asks(
        "instruction,input,output\nTranslate,olá,hello",
        [("Translate\n\nolá", "hello")],
        options={"anchor": "instruction"},
    ),
    "joined anchors": Case(
        "title,body,answer\nt,b,p", [("t\n\nb", "p")], options={"anchor": ["title", "body"]}
    ),
}

VALUES = {
    "lists in CSV": asks("query,pos,neg\nq,\"['a', 'b']\",[]", [("q", "a"), ("q", "b")]),
    "lists in a sheet": asks(
        xlsx_file(Data=[["query", "pos"], ["q", '["a", "b"]']]), [("q", "a"), ("q", "b")]
    ),
    "NumPy's lists": asks(
        "query,pos\nq,\"['a' 'it\\'s'\n 'b']\"", [("q", "a"), ("q", "it's"), ("q", "b")]
    ),
    "PostgreSQL's arrays": asks('query\tpos\nq\t{"a, b",c}', [("q", "a, b"), ("q", "c")]),
    "braces": Case('q\ta\nq\t{name}\nr\t{"a": 1}', [("q", "{name}"), ("r", '{"a": 1}')]),
    "an object in a cell": asks("question,answers\nq,\"{'text': ['p'], 'answer_start': [3]}\"", QP),
    "a list that is the text": Case(
        "q,a\nq,\"['a']\"", [("q", "['a']")], options={"lists": "text"}
    ),
    "brackets": Case(
        "q,a\nq,[1] See [this]\nr,[link](url)", [("q", "[1] See [this]"), ("r", "[link](url)")]
    ),
    "the letter of a choice": asks(f"question,A,B,C,D,answer\n{PERU}", None),
    "the letter under correct": asks(f"question,A,B,C,D,correct\n{PERU}", None),
    "one choice named": asks(f"question,A,B,C,D,correct\n{PERU}", None, options={"positive": "A"}),
    "the number of a choice": asks(
        json_lines({"question": "q", "choices": ["x", "y"], "answer": 1}), None
    ),
    "a letter in brackets": asks("question,first,second,answer\nq,x,y,(b)", None),
    "a Cyrillic letter": asks("question,x,y,answer\nq,x,y,Б", None),
    "the number of the better of two matches": asks(
        "prompt,response_0,response_1,better_response_id\nq,a,b,1", [("q", "a"), ("q", "b")]
    ),
    "the text of the right candidate": asks(
        json_lines({"question": "q", "answers": ["x", "p"], "correct_answer": "p"}), QP
    ),
    "a link's anchor": asks("anchor,question,answer\n#pay,How to pay,p", [("How to pay", "p")]),
    "a file's name": asks("question,document,response\nq,terms.pdf,By card", [("q", "By card")]),
    "a word that is the passage": Case(
        "question,document,response\nq,p,By card", QP, options={"positive": "document"}
    ),
    "prefixed ids": asks(json_lines({"query": "q", "positives": ["doc_17"]}), None),
    "ids beside texts, both named": asks(
        "query,positive,answer\nq,17,p", QP, options={"anchor": "query", "positive": "positive"}
    ),
    "the index of a candidate": Case(
        json_lines({"query": "q", "passages": ["a", "b"], "gold_index": 1}),
        [("q", "a"), ("q", "b")],
        options={"ignore": "gold_index"},
    ),
    "true or false": asks("question,answer,passage\nq,True,p", QP),
    "true or false in JSON": asks(
        json_lines({"question": "q", "answer": False, "passage": "p"}), QP
    ),
    "ids": asks(json_lines({"query": "how to pay", "pos": [17], "neg": [4, 9]}), None),
    "ids, named": asks(json_lines({"query": "q", "docs": [17]}), None, positive="docs"),
    "numbers that are answers": Case(
        "question,answer\n2+2?,4\n3+3?,6", [("2+2?", "4"), ("3+3?", "6")]
    ),
    "a percentage": Case(sheet(1, format="0%"), QP, rejects=("not_text",)),
    "a padded number": Case(sheet(501, format="00000"), QP, rejects=("not_text",)),
    "a formula saved as 0": Case(with_saved_zero(sheet("=A1&A2")), QP, rejects=("not_text",)),
    "a formula saved as nothing": Case(sheet("=A1&A2"), QP, rejects=("not_text",)),
    "a hidden sheet": asks(with_hidden_sheet(), QP, anchor="Thema", positive="Text"),
    "a hidden sheet, named": Case(with_hidden_sheet(), [("x", "y")], options={"sheet": "Old"}),
}

GERMAN = {"anchor": "Kundenfrage", "positive": "Lösung"}
THREE = [("q", "p"), ("r", "s"), ("t", "u")]
HEADERS_AND_ROWS = {
    "a Markdown table": Case("| question | answer |\n|:---|---:|\n| q | p |\n", QP),
    "a mostly empty column": asks(
        "Kundenfrage;Lösung;Bemerkung\nq;p;\nr;s;\nt;u;", THREE, **GERMAN
    ),
    "pandas' index": asks(",Kundenfrage,Lösung\n0,q,p\n1,r,s\n2,t,u", THREE, **GERMAN),
    "no header": asks("Where is it?,p\nr,s", [("Where is it?", "p"), ("r", "s")]),
    "a quote that swallows rows": asks(
        'question\tanswer\nq1\t"Save is grey\nq2\tp2\nq3\tthe screen is 15"\nq4\tp4',
        [("q1", '"Save is grey'), ("q2", "p2"), ("q3", 'the screen is 15"'), ("q4", "p4")],
    ),
    "lines with commas in a cell": Case(
        'q,a\nq,"Hi\nfirst, this\nthen, that"', [("q", "Hi\nfirst, this\nthen, that")]
    ),
    "a broken quote among sound ones": Case('q,a\n"q","p"\n"r","a "b" c"', None, "malformed_csv"),
    "GBK": Case(
        "q,a\n怎么退款,请联系客服".encode("gbk"),
        [("怎么退款", "请联系客服")],
        "invalid_encoding",
        chosen={"encoding": "gb18030"},
    ),
    "one bad byte in UTF-8": Case(
        "q,a\n怎么退款,请联系客服\n".encode() + b"r,\xe9", None, "invalid_encoding"
    ),
    "arrays by position": Case(
        '["q","p","n"]',
        QPN,
        options={"header": False, "anchor": "1", "positive": "2", "negative": "3"},
    ),
    "arrays": asks('["q","p"]\n["r","s"]\n["t","u"]', THREE),
    "arrays under a header": Case('[["question","answer"],["q","p"]]', QP),
    "a PNG": Case(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None, "unsupported_format"),
    "other binary data": Case(
        bytes(range(128, 256)) + bytes(range(32)), None, "unsupported_format"
    ),
}

NESTED = {
    "a list under a key": Case('{"faqs":[{"question":"q","answer":"p"}]}', QP),
    "an object under a key": Case('[{"id":1,"data":{"query":"q","passage":"p"}}]', QP),
    "SQuAD": Case(json.dumps(SQUAD), [("q1", "c1"), ("q2", "c2"), ("q3", "c2")]),
    "intents": Case(
        '{"intents":[{"patterns":["q1","q2"],"responses":["p"]}]}', [("q1", "p"), ("q2", "p")]
    ),
    "chats": Case(
        json_lines(
            chat(("system", "Be brief"), ("user", "q"), ("assistant", "p")),
            chat(("user", "r"), ("assistant", "s"), ("user", "why?"), ("assistant", "t")),
        ),
        QP,
        rejects=("long_chat",),
    ),
    "objects by id and by topic": Case(
        '{"billing":{"7":{"q":"q","a":"p"}},"other":[{"q":"r","a":"s","then":[{"q":"t","a":"u"}]}]}',
        THREE,
    ),
    "a record with no anchor": Case(
        '{"faqs":[{"answer":"x"},{"question":"q","answer":"p"}]}', QP, rejects=("empty_text",)
    ),
    "dotted paths": asks(
        '{"page":{"items":[{"name":"q","accepted":{"text":"p"}}]}}',
        QP,
        anchor="page.items.name",
        positive="page.items.accepted.text",
    ),
    "a group of non-matches": asks(
        '{"pairs":[{"q":"q","a":"right"}],"negative_pairs":[{"q":"q","a":"wrong"}]}',
        RIGHT,
        "not_relevant",
    ),
    "texts by language": asks('[{"question":{"en":"q"},"answer":{"en":"p"}}]', QP),
    "columns as lists": asks('{"question":["q","r","t"],"answer":["p","s","u"]}', THREE),
    "columns as pandas writes them": asks(
        '{"question":{"0":"q","1":"r","2":"t"},"answer":{"0":"p","1":"s","2":"u"}}', THREE
    ),
    "questions beside their answers": Case(
        '{"context":"p","questions":[{"question":"q"}],"answers":["x","y"]}', QP
    ),
}

CASES = VERDICTS | PARTS_OF_THE_PAIR | VALUES | HEADERS_AND_ROWS | NESTED


def follow(error, chosen):
    """The options of the refusal's first fix, or of the one that the person picks."""
    picked = (fix for fix in error["fixes"] if chosen and fix["options"] == chosen)
    fix = next(picked, error["fixes"][0])

    def filled(name, value):
        return chosen[name] if any(one in str(value) for one in fix["placeholders"]) else value

    return {name: filled(name, value) for name, value in fix["options"].items()}
