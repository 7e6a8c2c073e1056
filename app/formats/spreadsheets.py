"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_PIECE_CHARS = 1 << 18


def spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The file in pieces. A text that would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    buffer.write("\ufeff")  # without it Excel reads the file in the system's code page
    # Unquoted, a cell would split at `;` where that is the list separator, and start a formula.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        writer.writerow(
            [f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row]
        )
        if buffer.tell() >= _PIECE_CHARS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def reversible(cell: object) -> object:
    """For a file that is read back: a text that already looks escaped gets one more apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and _looks_escaped(cell) else cell


def unescaped(cell: str) -> str:
    """A cell as it was before `reversible` and `spreadsheet_csv` wrote it."""
    return cell[1:] if _looks_escaped(cell) else cell


def _looks_escaped(cell: str) -> bool:
    return cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS)
