"""Which column is the anchor, which the positive, and so on, going by names and options."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.core.errors import Fix
from app.imports.errors import MappingRequired
from app.imports.names import (
    COMPANIONS,
    NEGATIVES,
    Judging,
    KnownName,
    Role,
    judging,
    known_name,
    listed,
    plain,
    shown,
    words_of,
)
from app.imports.options import Condition, ReadOptions
from app.imports.values import display, number_in, word_of

Cells = Sequence[Any]  # one for each column


class RowFilter(NamedTuple):
    at: int | None  # None until a JSON record brings the key
    condition: Condition | None  # None for `label`


@dataclass(frozen=True)
class Mapping:
    """The position, from 0, of each column in use."""

    anchors: tuple[int, ...]  # joined into one text
    positives: tuple[int, ...]
    negatives: tuple[int, ...]
    tags: int | None
    metadata: tuple[int, ...]
    filters: tuple[RowFilter, ...]

    @property
    def texts(self) -> tuple[int, ...]:
        return *self.anchors, *self.positives, *self.negatives

    @property
    def filtered(self) -> set[int]:
        return {at for at, _ in self.filters if at is not None}

    @property
    def kept(self) -> set[int]:
        """The columns that are stored beside the texts."""
        return {*self.metadata, *([] if self.tags is None else [self.tags])}

    @property
    def used(self) -> set[int]:
        return {*self.texts, *self.filtered, *self.kept}


class Columns:
    """A row of names, matched against the known names and the options."""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self.names = list(names)
        self.options = options
        self._positions: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._positions.setdefault(plain(name), []).append(at)
        ignored = {at for name in options.ignore for at in self.find(name)}
        self.ignored = ignored | {inner for at in ignored for inner in self.inside(at)}
        claiming = ("anchor", "positive", "negative", "tags_column", "label")
        named = (name for option, name in options.named_columns() if option in claiming)
        self._claimed = {at for name in named for at in self.find(name)} | self.ignored

    def name(self, at: int) -> str:
        """What an option would call this column."""
        is_twin = len(self._positions[plain(self.names[at])]) > 1
        return str(at + 1) if is_twin or not self.names[at].strip() else shown(self.names[at])

    def find(self, name: str) -> list[int]:
        """The columns of this name, or else those whose dotted path ends in it."""
        if not (wanted := plain(name.replace("[]", ""))):
            return []
        if found := self._positions.get(plain(name)) or self._positions.get(wanted):
            return [at for at in found if self.names[at] == name] or found
        # A position counts only where a name cannot do. If it always did, a forgotten
        # header=false would take the first pair for the header and drop it.
        if re.fullmatch("[1-9][0-9]{0,5}", name) and int(name) <= len(self.names):
            return [int(name) - 1] if self.name(int(name) - 1) == name else []
        ends = (found for path, found in self._positions.items() if path.endswith(f".{wanted}"))
        return [at for found in ends for at in found]

    def inside(self, at: int) -> list[int]:
        """The columns that come from the objects in this one."""
        prefix = f"{self.names[at]}."
        return [inner for inner, name in enumerate(self.names) if name.startswith(prefix)]

    def known(self, role: Role) -> list[tuple[KnownName, int]]:
        """The columns with a name of this role, best first, less those that an option takes."""
        found = ((known_name(name), at) for at, name in enumerate(self.names))
        is_choice = "b" in self._positions  # then `A` is no answer
        free = [
            (known, at)
            for known, at in found
            if known and known.role == role and at not in self._claimed
            if not (is_choice and known.family == "a")
        ]
        return sorted(free, key=lambda one: (one[0].rank, one[0].family, one[0].number))

    def candidates(self, role: Role) -> list[int]:
        if named := self.options.named(role):
            return self.find(named[0])
        return [at for _, at in self.known(role)]

    def is_header(self) -> bool:
        return bool(self.candidates("anchor") and self.candidates("positive"))

    def only(self, found: list[int], option: str) -> int:
        if len(found) > 1:
            test, placeholders = ("=VALUE", ["VALUE"]) if option == "where" else ("", [])
            raise self.refusal(
                f"Columns {found[0] + 1} and {found[1] + 1} could each be the {option}: "
                f"{listed(self.names[at] for at in found[:2])}.",
                *(
                    Fix(f"To take column {at + 1}", {option: self.name(at) + test}, placeholders)
                    for at in found[:2]
                ),
            )
        return found[0]

    def require_named(self) -> None:
        for option, name in self.options.named_columns():
            if not self.find(name):
                value = "NAME=VALUE" if option == "where" else "NAME"
                raise self.refusal(
                    f"No column is named {listed([name])}. The columns are {listed(self.names)}.",
                    Fix("In its place", {option: value}, [value]),
                )

    def refusal(self, cause: str, *fixes: Fix) -> MappingRequired:
        columns = list(map(shown, self.names[:1000]))
        return MappingRequired(cause, [{"columns": columns}], fixes=fixes)

    def ignoring(self, at: int, reason: str) -> Fix:
        return Fix(reason, {"ignore": [*self.options.ignore, self.name(at)]})


def choose(
    columns: Columns, sample: Sequence[Cells], opening_width: int, earlier: Mapping | None
) -> Mapping:
    """The mapping of columns that are a header. `earlier` is that before JSON brought new keys.

    A column that an option names but the file lacks so far is left out.
    """
    options = columns.options
    anchor = earlier.anchors[0] if earlier else _best(columns, "anchor", opening_width)
    positive = (
        earlier.positives[0] if earlier else _best(columns, "positive", opening_width, anchor)
    )

    def named(option: str, names: Iterable[str | None]) -> list[int]:
        found = (_nearest(columns, name, positive) for name in names if name)
        return list(dict.fromkeys(columns.only(one, option) for one in found if one))

    def row_filter(option: str, name: str, condition: Condition | None) -> RowFilter:
        return RowFilter(next(iter(named(option, [name])), None), condition)

    mapping = Mapping(
        (anchor, *(named("anchor", options.anchor[1:]) or _rest_of(columns, anchor, positive))),
        (positive,) if options.positive else _family(columns, positive),
        tuple(named("negative", options.negative) or _negatives(columns, sample, positive)),
        next(iter(named("tags_column", [options.tags_column])), None),
        tuple(named("metadata_column", options.metadata_column)),
        (
            *([row_filter("label", options.label, None)] if options.label else []),
            *(row_filter("where", one.column, one) for one in options.conditions()),
        ),
    )
    if len(set(mapping.texts)) < len(mapping.texts):
        raise columns.refusal("Give the anchor, the positive and the negative different columns.")
    return mapping


def _best(columns: Columns, role: Role, opening_width: int, anchor: int | None = None) -> int:
    found = columns.candidates(role)
    if columns.options.named(role):
        return columns.only(found, role)
    # An instruction's context is part of the task, if the file also has the response.
    companions = () if anchor is None else companions_of(columns, anchor)
    found = [at for at in found if at not in companions] or found
    # A JSON key that the opening records lack does not take the place of one that they have.
    found = [at for at in found if at < opening_width] or found
    twins = [at for at in found if plain(columns.names[at]) == plain(columns.names[found[0]])]
    return columns.only(twins, role)


def companions_of(columns: Columns, anchor: int) -> list[int]:
    """The columns that hold the rest of this anchor, as `input` does for `instruction`."""
    names = COMPANIONS.get("_".join(words_of(columns.names[anchor])), ())
    found = (at for name in names for at in columns.find(name))
    return [at for at in found if at not in columns.ignored and "." not in columns.names[at]]


def _rest_of(columns: Columns, anchor: int, positive: int) -> list[int]:
    if columns.options.anchor:
        return []
    free = {*columns.candidates("anchor"), *(at for _, at in columns.known("positive"))}
    return [at for at in companions_of(columns, anchor) if at in free and at != positive]


def _family(columns: Columns, positive: int) -> tuple[int, ...]:
    """The positive's column, and those that are numbered beside it."""
    known, first = columns.known("positive"), known_name(columns.names[positive])
    if not first:
        return (positive,)
    families = {first.family}
    numbers = [name.number for name, _ in known if name.family == f"{first.family}_#"]
    if min(numbers, default=0) == 2:  # `answer` stands for `answer_1`, and is no key to choices
        families.add(f"{first.family}_#")
    kin = [at for name, at in known if name.family in families and name.number > first.number]
    return positive, *kin


def _negatives(columns: Columns, sample: Sequence[Cells], positive: int) -> Iterator[int]:
    if columns.options.negative:
        return
    is_preference = "chosen" in words_of(columns.names[positive])
    for known, at in columns.known("negative"):
        is_certain = known.rank <= len(NEGATIVES)
        if "rejected" in known.family and not is_preference:
            continue
        if is_certain or not _holds_only_counts(sample, at):
            yield columns.only(columns.find(columns.names[at]), "negative")


def _holds_only_counts(sample: Sequence[Cells], at: int) -> bool:
    words = {word_of(cells[at]) for cells in sample} - {""}
    counts = (
        number_in(word) is not None or word in ("true", "false", "yes", "no") for word in words
    )
    return bool(words) and all(counts)


def _nearest(columns: Columns, name: str, positive: int) -> list[int]:
    """Of several paths that end in the name, the one beside the positive."""
    found = columns.find(name)
    beside = (f"{columns.names[positive]}.", columns.names[positive].rpartition(".")[0] + ".")
    return [at for at in found if columns.names[at].startswith(beside)] or found


def no_header(columns: Columns, sample: Sequence[Cells], *, is_table: bool) -> MappingRequired:
    """The refusal of columns among which there is no anchor, or no positive."""
    options, names = columns.options, columns.names
    if not options.header:
        return columns.refusal(
            f"Without a header the columns go by position, from 1 to {len(names)}.",
            *by_position("To say which to use", len(names)),
        )
    usual: dict[Role, str] = {
        "anchor": "anchor, query or question",
        "positive": "positive, answer or passage",
    }
    missing = [role for role in usual if not columns.candidates(role)]
    wanted = " and ".join(
        f"the {role} ({listed(options.named(role)) or usual[role]})" for role in missing
    )
    cause = f"Found the columns {listed(names)}, but none for {wanted}."
    naming: dict[str, Any] = dict.fromkeys(missing, "NAME")
    has_names = any(
        judging(name) in (Judging.SCORE, Judging.LABEL) for name in names if len(name) < 20
    )
    if not is_table or len(missing) == 1 or (has_names and not _looks_like_data(names, sample)):
        return columns.refusal(cause, Fix("To choose from them", naming, ["NAME"]))
    if len(names) == 1:
        separator = Fix("If another character separates them", {"delimiter": "SIGN"}, ["SIGN"])
        return columns.refusal(f"{cause} A pair needs two columns.", separator)
    fixes = [
        [Fix("If that row names the columns", naming, ["NAME"])],
        by_position("If that row is already data", len(names)),
    ]
    first, second = reversed(fixes) if _looks_like_data(names, sample) else fixes
    return columns.refusal(cause, *first, *second)


def by_position(reason: str, width: int) -> list[Fix]:
    if width == 2:
        return [Fix(reason, {"header": False, "anchor": "1", "positive": "2"})]
    pair: dict[str, Any] = {"header": False, "anchor": "POSITION", "positive": "POSITION"}
    return [
        Fix(reason, pair, ["POSITION"]),
        Fix("With a column of negatives", pair | {"negative": "POSITION"}, ["POSITION"]),
    ]


def _looks_like_data(names: list[str], sample: Sequence[Cells]) -> bool:
    """Whether the row has a sentence in it, or differs from the next one only in its digits."""
    if any(len(name) > 60 or name.rstrip().endswith(("?", "？", "。")) for name in names):
        return True
    shapes = [[re.sub(r"\d+", "0", display(cell)) for cell in row] for row in (names, *sample[:1])]
    return "0" in shapes[0] or shapes[:1] == shapes[1:]
