"""Output. Results go to standard output, the rest to standard error, and users' text stays text."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

from feedline.errors import Fix, explain

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# What a terminal would obey rather than show: control characters, and changes of direction.
_COMMANDS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class CommandFailed(Exception):
    """Ends the command with status 1. The text names the cause and the fix."""


def printable(value: object) -> str:
    return _COMMANDS.sub(lambda found: ascii(found[0])[1:-1], str(value))


def explained(error: Mapping[str, Any]) -> str:
    """The message of an error or a reject, with its fixes as flags."""
    return explain(error, _as_flags)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _as_flags(fix: Fix) -> str:
    words = []
    for name, value in fix.options.items():
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, bool):
                words.append(flag(name if one else f"no_{name}"))
            else:
                words += [flag(name), str(one)]
    return shlex.join(words)


def counted(count: int, what: str) -> str:
    """`what` has a plural in -s, like "passages created", or none, like "created"."""
    words = re.sub(r"s\b", "", what, count=1) if count == 1 else what
    return f"{count:,} {words}"


def say(line: str) -> None:
    print(printable(line), flush=True)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line to a row. On a terminal the widest columns are cut to fit; in a pipe, none is."""
    from rich.cells import cell_len, set_cell_size

    lines = [header, *([printable("" if cell is None else cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    fits = sys.stdout.isatty()
    room = shutil.get_terminal_size().columns - 2 * len(header) if fits else 60 * len(header)
    widest = max(w for w in range(6, max(room, 7)) if w == 6 or _total(widths, w) <= room)
    for line in lines:
        cells = []
        for cell, width in zip(line, widths, strict=True):
            if fits and cell_len(cell) > widest:
                cell = set_cell_size(cell, widest - 1) + "…"
            cells.append(cell + " " * (min(width, widest) - cell_len(cell)))
        print("  ".join(cells).rstrip())


def _total(widths: Sequence[int], widest: int) -> int:
    return sum(min(width, widest) for width in widths)
