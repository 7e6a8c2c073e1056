"""Whether the columns that a mapping uses hold what a pair is made of, and all of it."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from app.core.errors import Fix
from app.imports.mapping import Cells, Columns, Mapping, companions_of
from app.imports.names import (
    CHOICE_INDEX,
    CHOICE_KEYS,
    NO,
    PARAPHRASES,
    PASSAGES,
    YES,
    Role,
    is_choice,
    judging,
    known_name,
    listed,
    may_be_negatives,
    words_of,
)
from app.imports.values import Unreadable, display, number_in, passages, spelled_list, word_of

_ID = re.compile(
    r"0|[1-9][0-9]{0,19}|(?=.*[1-9])(?=.*[a-f])[0-9a-f][0-9a-f-]{15,63}"
    r"|(doc|chunk|node|pid)[_:-][0-9]+",
    re.IGNORECASE,
)
_LETTER = re.compile(r"\(?[A-H\u0410-\u0414][.)]?|\(?[a-h][.)]")  # Latin or Cyrillic
_ONE_WORD = re.compile(r"[!-\u0dff]+")  # the scripts that follow may be written without spaces
_KEY = re.compile(r"\(?[A-Ha-h0-9][.)]?|[A-H]([, ]*[A-H]){1,4}|(?i:(option|answer)[ _]?[a-h0-9])")
_BOOLEAN = re.compile("(?i)true|false|yes|no|maybe")
_ENOUGH_ROWS = 5  # for a column of short answers to be no accident


def _texts(sample: Sequence[Cells], *columns: int) -> list[str]:
    values = (one for row in sample for at in columns for one in passages(row[at])[:10])
    return [display(one).strip() for one in values if not isinstance(one, Unreadable)]


def _mostly(fits: Callable[[str], Any], texts: list[str]) -> bool:
    return bool(texts) and sum(map(bool, map(fits, texts))) >= 0.9 * len(texts)


def _is_prose(text: str) -> bool:
    return not (number_in(word_of(text)) is not None or _BOOLEAN.fullmatch(text))


def refuse_multiple_choice(columns: Columns, sample: Sequence[Cells], positive: int | None) -> None:
    """Neither the letter of the right choice is a positive, nor the column of one choice."""
    names = columns.names
    choices = [at for at, name in enumerate(names) if is_choice(name) and at not in columns.ignored]
    is_list = any(isinstance(row[at], list | dict) for row in sample[:1] for at in choices)
    is_list |= any(words_of(names[at])[-1] in ("options", "choices") for at in choices)
    if (len(choices) < 2 and not is_list) or columns.options.codes:
        return
    for at, name in enumerate(names):
        may_be_key = "_".join(words_of(name)) in CHOICE_KEYS and positive in (None, *choices)
        is_key = (at == positive and at not in choices) or may_be_key
        if is_key and at not in columns.ignored and _mostly(_KEY.fullmatch, _texts(sample, at)):
            raise columns.refusal(
                f"These are multiple-choice questions: {listed([name])} only says which of "
                f"{listed(names[at] for at in choices)} is right. Add a column named positive "
                "with the text of the right choice, and import that file."
            )


def refuse_codes(columns: Columns, mapping: Mapping, sample: Sequence[Cells]) -> None:
    """Ids, letters and yes or no stand for a text that is somewhere else."""
    options, positive = columns.options, mapping.positives[0]
    refuse_multiple_choice(columns, sample, positive)
    _refuse_indexed(columns, mapping, sample)
    _refuse_objects(columns, sample, "positive", positive)
    _refuse_objects(columns, sample, "anchor", mapping.anchors[0])
    if options.codes:
        return
    anchors, positives = _texts(sample, *mapping.anchors), _texts(sample, *mapping.positives)
    known = known_name(columns.names[positive])
    others = [
        Fix(f"To take {listed([columns.names[at]])}", {"positive": columns.name(at)})
        for _, at in columns.known("positive")
        if at not in mapping.used and _mostly(_is_prose, _texts(sample, at))
    ][:3]
    keep = Fix("If they really are the texts", {"codes": "keep"})

    def refuse(at: int, what: str, *fixes: Fix) -> None:
        raise columns.refusal(
            f"The column {listed([columns.names[at]])} holds {what}, such as "
            f"{listed(_texts(sample, at)[:1])}. Import a file with the texts that they stand for.",
            *fixes,
        )

    id_negatives = [at for at in mapping.negatives if _mostly(_ID.fullmatch, _texts(sample, at))]
    is_telling = bool(others) or len(positives) >= _ENOUGH_ROWS
    if _mostly(_ID.fullmatch, positives):
        if id_negatives or any(type(row[positive]) is list for row in sample):
            refuse(positive, "ids", *others)
        # Numbers on both sides, in columns that need no naming and are named, are wanted as such.
        if options.anchor and options.positive and known and _mostly(_ID.fullmatch, anchors):
            return
        is_passage = known.family in PASSAGES if known else "id" in columns.names[positive].lower()
        if others or _mostly(_ID.fullmatch, anchors) or (is_passage and len(set(positives)) > 1):
            refuse(positive, "numbers that look like ids", *others, keep)
    elif id_negatives:
        rest = [columns.name(at) for at in mapping.negatives if at not in id_negatives]
        refuse(id_negatives[0], "ids", Fix("To leave it out", {"negative": rest or [""]}), keep)
    elif len(anchors) >= _ENOUGH_ROWS and _mostly(_ID.fullmatch, anchors):
        choose = Fix("To take another column", {"anchor": "NAME"}, ["NAME"])
        refuse(mapping.anchors[0], "numbers that look like ids", choose, keep)
    elif is_telling and _mostly(_BOOLEAN.fullmatch, positives):
        refuse(positive, "only yes and no", *(others or [keep]))
    elif _mostly(_LETTER.fullmatch, positives):
        may_have_choices = len(columns.names) - len(mapping.used | columns.ignored) >= 2
        if others or may_have_choices or len(positives) >= 3:
            refuse(positive, "the letters of choices", *others)
    _refuse_namesake(columns, mapping, sample, "anchor", mapping.anchors[0])
    _refuse_namesake(columns, mapping, sample, "positive", positive)


def _refuse_namesake(
    columns: Columns, mapping: Mapping, sample: Sequence[Cells], role: Role, at: int
) -> None:
    """`anchor` may be a link's, `document` a file's name, and `context` a topic."""
    known = known_name(columns.names[at])
    if columns.options.named(role) or not known or known.family not in (*PASSAGES, "anchor"):
        return
    if not _mostly(_ONE_WORD.fullmatch, texts := _texts(sample, at)):
        return
    fixes = [
        Fix(f"To take {listed([columns.names[other]])}", {role: columns.name(other)})
        for _, other in columns.known(role)
        if other not in mapping.used
        if _mostly(lambda text: not _ONE_WORD.fullmatch(text), _texts(sample, other))
    ]
    if fixes:
        raise columns.refusal(
            f"The column {listed([columns.names[at]])} holds single words, such as "
            f"{listed(texts[:1])}, so it may not be the {role}.",
            *fixes[:3],
            Fix("If it is", {role: columns.name(at)}),
        )


def _refuse_indexed(columns: Columns, mapping: Mapping, sample: Sequence[Cells]) -> None:
    """Beside a column that gives the right one, several passages are candidates."""
    positives = mapping.positives
    counts = (sum(len(passages(row[at])) for at in positives) for row in sample)
    if mapping.negatives or not any(count > 1 for count in counts):
        return
    for at, name in enumerate(columns.names):
        if at in mapping.used | columns.ignored or "." in name:
            continue
        if not CHOICE_INDEX.fullmatch("_".join(words_of(name))):
            continue
        texts, has_lists = _texts(sample, at), any(type(row[at]) is list for row in sample)
        if not texts or _mostly(_BOOLEAN.fullmatch, texts) or (has_lists and judging(name)):
            continue  # verdicts, which `label` can follow
        cause = (
            f"The column {listed([name])} seems to say which of "
            f"{listed(columns.names[one] for one in positives)} is right."
        )
        ignore = columns.ignoring(at, "If all of them are matches")
        if any(set(_texts([row], at)) & set(_texts([row], *positives)) for row in sample):
            take = Fix("To take only that one", {"positive": columns.name(at)})
            raise columns.refusal(cause, take, ignore)
        raise columns.refusal(
            f"{cause} Add a column named positive with that text, and import that file.", ignore
        )


def _refuse_objects(columns: Columns, sample: Sequence[Cells], role: Role, outer: int) -> None:
    values = [one for row in sample for one in passages(row[outer])[:1]]
    if values and all(type(one) is dict for one in values):
        inner = [at for at in columns.inside(outer) if _mostly(_is_prose, _texts(sample, at))]
        if inner:
            raise columns.refusal(
                f"The column {listed([columns.names[outer]])} holds objects with no `text`.",
                *(Fix("To take that field", {role: columns.name(at)}) for at in inner[:3]),
            )


def refuse_left_out(columns: Columns, mapping: Mapping, rows: Sequence[Cells]) -> None:
    """An unused column that may hold negatives, or the rest of the anchor."""
    options, settled = columns.options, mapping.used | columns.ignored
    anchors = [columns.name(at) for at in mapping.anchors]
    negatives = [columns.name(at) for at in mapping.negatives]
    doubts = [(at, "anchor", anchors) for at in companions_of(columns, mapping.anchors[0])]
    if not options.negative:
        maybe = (at for at, name in enumerate(columns.names) if may_be_negatives(name))
        doubts += [(at, "negative", negatives) for at in maybe]
    for at, role, taken in doubts:
        if at in settled or not _mostly(_is_prose, texts := _texts(rows, at)):
            continue
        is_flag = any(word_of(text) in YES for text in texts) or set(texts) == {"N"}
        if not (is_flag and all(word_of(text) in YES or word_of(text) in NO for text in texts)):
            what = "the rest of the anchor" if role == "anchor" else "negatives"
            raise columns.refusal(
                f"The column {listed([columns.names[at]])} seems to hold {what}.",
                Fix("To use it", {role: [*taken, columns.name(at)]}),
                columns.ignoring(at, "To leave it out"),
            )


def refuse_spelled_lists(
    columns: Columns, mapping: Mapping, rows: Sequence[Cells], *, is_table: bool
) -> None:
    """A table has no other way to hold a list. Elsewhere the odd one is a text, such as code."""
    if columns.options.lists:
        return
    for at in (*mapping.texts, *([] if mapping.tags is None else [mapping.tags])):
        if not (cells := [c for row in rows if type(c := row[at]) is str and c and c[0] in "[{ "]):
            continue
        lists = [(cell, found) for cell in cells if (found := spelled_list(cell)) is not None]
        is_usual = 2 * len(lists) > sum(1 for row in rows if row[at])
        of_texts = [cell for cell, found in lists if found and type(found[0]) is str]
        is_negative = at in mapping.negatives
        if is_usual or (is_table and (of_texts or (lists and is_negative))):
            fixes = [
                Fix("To read each as a list", {"lists": "parse"}),
                Fix("If that is the text itself", {"lists": "text"}),
            ]
            raise columns.refusal(
                f"The column {listed([columns.names[at]])} has cells that spell a list, such as "
                f"{listed([(of_texts or lists[0])[0]])}.",
                *fixes,
            )


def refuse_parallel_lists(columns: Columns, mapping: Mapping, rows: Sequence[Cells]) -> bool:
    """Lists of anchors and positives that are always as long may be two columns of a table.

    Returns whether that is settled, which rows without a list of anchors cannot do.
    """
    anchor, positive = mapping.anchors[0], mapping.positives[0]
    if columns.options.pairing or "_".join(words_of(columns.names[anchor])) in PARAPHRASES:
        return True
    several = [row for row in rows if type(row[anchor]) is list and len(row[anchor]) > 1]
    even = sum(
        type(row[positive]) is list and len(row[positive]) == len(row[anchor]) for row in several
    )
    if 2 * even > len(several):
        raise columns.refusal(
            f"The lists {listed([columns.names[anchor], columns.names[positive]])} are equally "
            "long, so each anchor may have a positive of its own.",
            Fix("To pair the first with the first, and so on", {"pairing": "position"}),
            Fix("If each positive answers every anchor", {"pairing": "all"}),
        )
    return bool(several)
