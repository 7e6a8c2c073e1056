"""What CSV files and sheets share: finding the header, and fitting rows to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from app.imports.errors import RepeatedHeader, TooManyCells
from app.imports.mapping import Columns
from app.imports.options import ReadOptions
from app.imports.readers.records import OPENING_ROWS, Record, as_json
from app.imports.values import display
from app.jobs.rejects import Reject

_WIDEST_HEADER = 20_000
_MARKDOWN_RULE = re.compile(r"[ :]*-[- :]*")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")


class Header(NamedTuple):
    line: int
    names: list[str]


def find_header(opening: Iterable[Record], options: ReadOptions) -> Header | None:
    """The first row that names an anchor and a positive."""
    headers = map(as_header, opening)
    return next((one for one in headers if Columns(one.names, options).is_header()), None)


def likeliest_header(opening: Sequence[Record]) -> Header:
    """The row to show as the columns when none has known names: the first that is no title.

    A header reaches across the columns that most rows fill, though it may leave one unnamed.
    """
    if not opening:
        return Header(0, [])
    rows = list(map(as_header, opening))
    filled = [[at for at, name in enumerate(row.names) if name.strip()] for row in rows]
    counts = Counter(chain.from_iterable(filled))
    usual = sorted(at for at, count in counts.items() if 2 * count > len(rows)) or [0]
    for row, places, after in zip(rows, filled, [*rows[1:], rows[-1]], strict=True):
        if len(places) < 2 or (_has_date(row) and not _has_date(after)):
            continue
        if len(places) >= len(usual) or (len(places) == len(usual) - 1 and places[-1] >= usual[-1]):
            return row
    return rows[0]


def _has_date(row: Header) -> bool:
    return any(_DATE.search(name[:40]) for name in row.names[:10])


def numbered(opening: Sequence[Record]) -> Header:
    """Columns named by position, for a table with no header."""
    width = commonest([len(cells) for _, cells in opening]) if opening else 0
    return Header(0, [str(position + 1) for position in range(min(width, _WIDEST_HEADER))])


def as_header(record: Record) -> Header:
    return Header(record[0], list(map(display, record[1][:_WIDEST_HEADER])))


def fitted(
    rows: Iterator[Record], header: Header, options: ReadOptions
) -> Iterator[Record | Reject]:
    """The rows under a header, each as wide as the header."""
    names, width = header.names, len(header.names)
    opening = list(islice(rows, OPENING_ROWS))
    if header.line and opening and _is_rule(opening[0][1]):
        del opening[0]
    # Empty cells past the header are either stray delimiters or a row shifted by an unquoted
    # one. They are stray if every row has them, or if the last column cannot have been empty.
    widths = [len(cells) for _, cells in opening]
    padded_width = widths[0] if len(widths) > 1 and len(set(widths)) == 1 else None
    last_is_required = not Columns(names[:-1], options).is_header()
    last_name = names[-1] if header.line else None
    for record in chain(opening, rows):
        line, cells = record
        if len(cells) < width:
            yield line, [*cells, *[""] * (width - len(cells))]
        elif len(cells) > width:
            stray = (last_is_required or len(cells) == padded_width) and not any(cells[width:])
            yield (line, cells[:width]) if stray else _too_wide(line, cells, width)
        elif cells[-1] == last_name and _repeats(cells, names):
            error = RepeatedHeader("This row repeats the header, as in joined files. Remove it.")
            yield Reject.of(line, error, " | ".join(names))
        else:
            yield record


def _is_rule(cells: Sequence[Any]) -> bool:
    """Whether it is the line of dashes that Markdown has under a header."""
    filled = [display(cell) for cell in cells[:_WIDEST_HEADER] if cell]
    return len(filled) > 1 and all(map(_MARKDOWN_RULE.fullmatch, filled))


def _repeats(cells: Sequence[Any], names: list[str]) -> bool:
    return list(cells[1:]) == names[1:] and display(cells[0]).strip('\ufeff"') == names[0]


def _too_wide(line: int, cells: Sequence[Any], width: int) -> Reject:
    error = TooManyCells(
        f"The row has more cells than the header ({len(cells):,} for {width:,}), probably from "
        "an unquoted comma or other delimiter. Put that text in double quotes."
    )
    return Reject.of(line, error, " | ".join(map(display, cells[:50])), as_json(list(cells)))


def commonest(widths: list[int]) -> int:
    """On a tie the widest, since titles are narrow."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))
