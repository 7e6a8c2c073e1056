"""Which column is the anchor, which the positive, and so on, going by names and options."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from app.imports.errors import MappingRequired
from app.imports.options import ReadOptions

# Best first. They are written as `plain` leaves them.
ANCHOR_NAMES = ("anchor", "query", "question", "q", "ancora", "consulta", "pergunta")
POSITIVE_NAMES = (
    *("positive", "pos", "positives", "positive_passages", "positive_ctxs", "doc_pos", "positivo"),
    *("answer", "a", "resposta", "passage", "document", "context"),
)
NEGATIVE_NAMES = (
    *("negative", "neg", "negatives", "negative_#", "negative_passages", "negative_ctxs"),
    *("hard_negative_ctxs", "doc_neg", "negativo"),
)

_NUMBERED_NEGATIVE = re.compile(r"negative_?([0-9]{1,6})")
_LISTED_COLUMNS = 12
_LONGEST_NAME = 200


class Mapping(NamedTuple):
    """The position, from 0, of each column in use."""

    anchor: int
    positive: int
    negatives: tuple[int, ...]
    tags: int | None
    label: int | None

    def used(self) -> list[int]:
        optional = (at for at in (self.tags, self.label) if at is not None)
        return [self.anchor, self.positive, *self.negatives, *optional]


def plain(name: str) -> str:
    """A name without its case, accents, invisible characters and surrounding spaces."""
    letters = unicodedata.normalize("NFKD", name.strip()[:_LONGEST_NAME]).casefold()
    visible = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    return "_".join(visible.split())


def shown(name: str) -> str:
    """A column's name as it can be stored in a job and put in a message."""
    return name.strip()[:_LONGEST_NAME].replace("\0", "\\0").encode(errors="replace").decode()


def listed(names: Iterable[str]) -> str:
    quoted = [repr(name.strip()[:40]) for name in names]
    more = len(quoted) - _LISTED_COLUMNS
    return ", ".join(quoted[:_LISTED_COLUMNS]) + (f" and {more:,} more" if more > 0 else "")


class Columns:
    """A row of names, matched against the known names and the options."""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self.names = names
        self._options = options
        self._positions: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._positions.setdefault(plain(name), []).append(at)

    def is_header(self) -> bool:
        return bool(self._anchors() and self._positives())

    def candidates(self) -> set[int]:
        """Every column that the mapping could use."""
        return {*self._anchors(), *self._positives(), *self._named_positions()} | {
            at for found in self._negatives() for at in found
        }

    def mapping(self) -> Mapping:
        """Columns that options name but the row lacks are left out; see `require_named`."""
        if not self.is_header():
            raise self._no_header()
        options = self._options
        mapping = Mapping(
            self._only(self._anchors(), "anchor"),
            self._only(self._positives(), "positive"),
            tuple(dict.fromkeys(self._only(found, "negative") for found in self._negatives())),
            self._optional(options.tags_column, "tags_column"),
            self._optional(options.label, "label"),
        )
        texts = [mapping.anchor, mapping.positive, *mapping.negatives]
        if len(set(texts)) < len(texts):
            raise self.refusal("Give the anchor, the positive and the negative different columns.")
        return mapping

    def require_named(self) -> None:
        for option, name in self._named_by_options():
            if not self._find(name):
                raise self.refusal(
                    f"No column matches {option}={shown(name)}. "
                    f"The columns are {listed(self.names)}."
                )

    def refusal(self, message: str) -> MappingRequired:
        return MappingRequired(message, [{"columns": list(map(shown, self.names[:1000]))}])

    def _anchors(self) -> list[int]:
        return self._best(self._options.anchor, ANCHOR_NAMES)

    def _positives(self) -> list[int]:
        return self._best(self._options.positive, POSITIVE_NAMES)

    def _best(self, named: str | None, known: Sequence[str]) -> list[int]:
        if named:
            return self._find(named)
        return next(iter(self._unclaimed(known)), [])

    def _negatives(self) -> list[list[int]]:
        if self._options.negative:
            return [found for name in self._options.negative if (found := self._find(name))]
        ranks = {name: rank for name in self._positions if (rank := _negative_rank(name))}
        return self._unclaimed(sorted(ranks, key=ranks.__getitem__))

    def _unclaimed(self, known: Sequence[str]) -> list[list[int]]:
        """The columns of each known name, less those that an option gives another role."""
        claimed = self._named_positions()
        free = ([at for at in self._positions.get(name, ()) if at not in claimed] for name in known)
        return [found for found in free if found]

    def _named_positions(self) -> set[int]:
        return {at for _, name in self._named_by_options() for at in self._find(name)}

    def _named_by_options(self) -> list[tuple[str, str]]:
        single = ("anchor", "positive", "tags_column", "label")
        named = [(option, getattr(self._options, option)) for option in single]
        named += [("negative", name) for name in self._options.negative]
        return [(option, name) for option, name in named if name]

    def _find(self, name: str) -> list[int]:
        if name and (found := self._positions.get(plain(name))):
            return [at for at in found if self.names[at] == name] or found
        # A position counts only among columns of one name. If it always did, a forgotten
        # header=false would take the first pair for the header and drop it.
        if re.fullmatch("[1-9][0-9]{0,5}", name) and int(name) <= len(self.names):
            twins = plain(self.names[int(name) - 1])
            if twins and len(self._positions[twins]) > 1:
                return [int(name) - 1]
        return []

    def _optional(self, name: str | None, option: str) -> int | None:
        found = self._find(name or "")
        return self._only(found, option) if found else None

    def _only(self, found: list[int], option: str) -> int:
        if len(found) > 1:
            first, second = found[0] + 1, found[1] + 1
            raise self.refusal(
                f"Columns {first} and {second} are both named {listed([self.names[found[0]]])}. "
                f"Choose by position, with {option}={first} or {option}={second}."
            )
        return found[0]

    def _no_header(self) -> MappingRequired:
        if not self._options.header:
            return self.refusal(
                f"Without a header the columns go by position, from 1 to {len(self.names)}. "
                "Say which to use, such as anchor=1 positive=2 negative=3."
            )
        roles = {"anchor": self._anchors(), "positive": self._positives()}
        known = {"anchor": "anchor, query or question", "positive": "positive, answer or passage"}
        wanted = " and ".join(
            f"the {role} ({listed([name]) if (name := getattr(self._options, role)) else usual})"
            for role, usual in known.items()
            if not roles[role]
        )
        return self.refusal(
            f"Found the columns {listed(self.names)}, but none for {wanted}. Name them with "
            "anchor=NAME positive=NAME, or for a table with no header give "
            "header=false anchor=1 positive=2."
        )


def _negative_rank(name: str) -> tuple[int, int] | None:
    if numbered := _NUMBERED_NEGATIVE.fullmatch(name):
        return NEGATIVE_NAMES.index("negative_#"), int(numbered[1])
    return (NEGATIVE_NAMES.index(name), 0) if name in NEGATIVE_NAMES else None
