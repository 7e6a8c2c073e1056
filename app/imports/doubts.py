"""Files whose columns have the right names but may not hold pairs."""

import re
from collections.abc import Sequence
from shlex import quote
from typing import Any

from app.imports.columns import Columns, Mapping, listed, plain, shown
from app.imports.options import ReadOptions
from app.imports.values import NO, YES, display, passages

_JUDGEMENT_NAME = re.compile(r"(.*[_-])?(labels?|scores?|relevance|relevant|rel)")
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?%?")


def refuse_doubtful(
    columns: Columns, mapping: Mapping, rows: Sequence[Sequence[Any]], options: ReadOptions
) -> None:
    """Raise `MappingRequired` if the opening rows look like ids, or like judged candidates."""
    if options.anchor and options.positive:
        return
    anchor, positive = (shown(columns.names[at]) for at in (mapping.anchor, mapping.positive))
    insist = f"anchor={quote(anchor)} positive={quote(positive)}"
    texts = _words(rows, mapping.anchor) + _words(rows, mapping.positive)
    if texts and all(text.isdecimal() for text in texts):
        raise columns.refusal(
            f"The columns {anchor!r} and {positive!r} hold whole numbers, which look like ids. "
            f"Import a file with the texts, or keep the numbers with {insist}."
        )
    if mapping.negatives or options.label:
        return
    for at, name in enumerate(columns.names):
        if at not in mapping.used() and _is_judgement(name, rows, at):
            raise columns.refusal(
                f"The column {listed([name])} suggests that some rows are not matches. Keep only "
                f"those marked 1 or yes with label={quote(shown(name))}, "
                f"or every row with {insist}."
            )


def _is_judgement(name: str, rows: Sequence[Sequence[Any]], at: int) -> bool:
    if not _JUDGEMENT_NAME.fullmatch(plain(name)):
        return False
    words = _words(rows, at)
    verdicts = [word for word in words if word in YES | NO or _NUMBER.fullmatch(word)]
    return bool(verdicts) and 2 * len(verdicts) >= len(words)


def _words(rows: Sequence[Sequence[Any]], at: int) -> list[str]:
    values = (value for row in rows for value in passages(row[at])[:10])
    return [word for value in values if (word := plain(display(value)))]
