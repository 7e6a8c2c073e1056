"""Columns that say which rows are matches: noticing them, and filtering rows by them."""

import math
import operator
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from app.core.errors import Fix
from app.imports.errors import InvalidLabel, MappingRequired, NotRelevant
from app.imports.mapping import Cells, Columns, Mapping, RowFilter
from app.imports.names import (
    MATCH,
    MISMATCH,
    NO,
    TEXT_KEYS,
    YES,
    Judging,
    is_under_metadata,
    judging,
    listed,
    role_of,
    shown,
    words_of,
)
from app.imports.options import Condition
from app.imports.values import display, items, number_in, passages, spelled_list, word_of

# A column with more different values than this has shown what it is, and is no longer watched.
_ENOUGH_VALUES = 50
_YES_OR_NO = YES | NO
_TICKS = {"x", "✓", "✔"}
_ISO_DATE = re.compile("[0-9]{4}_[0-9]{2}")  # as `word_of` spells it
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class _Watched:
    """The different values that one column has held."""

    def __init__(self, name: str) -> None:
        self.kind = judging(name)
        self.words: dict[str, str] = {}  # each with its first spelling
        self.splits = 0.0  # the share of the opening anchors whose rows differ in this column
        self.repeats = False  # among the opening rows, as ids do not
        self.is_spelled = False  # it has cells that spell lists
        self.is_open = True
        self._cells: set[Any] = set()

    def see(self, column: list[Any]) -> bool:
        """Returns whether any value is new."""
        try:
            new = set(column) - self._cells
        except TypeError:
            inner = (item for cell in column for item in islice(items(cell), 1000))
            new = {item for item in inner if not isinstance(item, list | dict)} - self._cells
        self._cells |= new
        for cell in dict.fromkeys(new):
            spelled = spelled_list(cell) if type(cell) is str and len(cell) < 5000 else None
            self.is_spelled |= bool(spelled)
            for value in [cell] if spelled is None else spelled:
                self.words.setdefault(word_of(value), shown(display(value)))
        self.words.pop("", None)
        is_prose = not self.kind and any(type(cell) is str and len(cell) > 200 for cell in new)
        if is_prose or len(self.words) > _ENOUGH_VALUES or len(self._cells) > 10_000:
            self.is_open, self._cells = False, set()
        return bool(new)

    @property
    def numbers(self) -> list[float]:
        return [number for word in self.words if (number := number_in(word)) is not None]

    def is_verdict(self) -> bool:
        words, kind = self.words.keys(), self.kind
        said = words & _YES_OR_NO
        if not words or kind is Judging.NEVER:
            return False
        tells_apart = self.splits > 0.3
        is_scale = self.is_open and len(words) <= 6
        if words & MISMATCH and self.is_open and (words & MATCH or (is_scale and tells_apart)):
            return True
        if words & (MATCH | MISMATCH) and 2 * len(said) > len(words):
            return True
        numbered = said | {word for word in words if number_in(word) is not None}
        if kind is Judging.INVERTED:
            return bool(words & YES) and 2 * len(said) > len(words)
        if kind in (Judging.LABEL, Judging.FLAG) and words <= _TICKS:
            return True
        if kind is Judging.FLAG:
            return 2 * len(said) > len(words)
        if kind is Judging.UNNAMED:
            is_graded = self.repeats or not all(number.is_integer() for number in self.numbers)
            is_small = words == numbered and all(abs(number) <= 10 for number in self.numbers)
            return (words == said and bool(words & NO)) or (is_small and is_graded)
        if kind is Judging.MAYBE:
            are_ids = not self.is_open and all(word.isdecimal() for word in words)
            is_numbered = 2 * len(numbered) >= len(words) and not are_ids
            return (bool(self.splits) and is_numbered) or (is_scale and tells_apart)
        if kind:
            is_graded = is_scale and (kind is Judging.SCORE or tells_apart)
            return 2 * len(numbered) >= len(words) or is_graded
        return tells_apart and words == said

    def denies(self) -> bool:
        """Whether it says in so many words that a row is no match, as a score never does."""
        words = self.words.keys()
        no = YES if self.kind is Judging.INVERTED else NO
        return self.kind is not Judging.SCORE and words <= _YES_OR_NO and bool(words & no)


class VerdictCheck:
    """Watches the unused columns through a whole file, and refuses one that judges the rows."""

    def __init__(self) -> None:
        self._watched: dict[int, _Watched] = {}
        self._gives_negatives = False

    def remap(self, columns: Columns, mapping: Mapping) -> None:
        self._columns, self._mapping = columns, mapping
        self._negatives = [*mapping.negatives, *(at for _, at in columns.known("negative"))]
        self._label = next((at for at, condition in mapping.filters if not condition), None)
        settled = {*mapping.texts, *mapping.filtered, *columns.ignored, *self._about_other_texts()}
        self._watched = {
            at: self._watched.get(at) or _Watched(name)
            for at, name in enumerate(columns.names)
            if at == self._label or not (at in settled or is_under_metadata(name))
        }

    def _about_other_texts(self) -> Iterator[int]:
        """The text of an object, and all that is inside a negative or an unused passage."""
        names, positives = self._columns.names, self._mapping.positives
        paths = [name.rpartition(".") for name in names]
        texts = {parent for parent, _, key in paths if key in TEXT_KEYS}
        texts |= {name for name in names if role_of(name) in ("positive", "negative")}
        for at in (*positives, *self._mapping.anchors):
            texts -= {names[at], names[at].rpartition(".")[0]}
        texts.discard("")
        for at, (parent, _, key) in enumerate(paths):
            if parent in texts or (parent and key in TEXT_KEYS):
                yield at

    def see(self, rows: Sequence[Cells], *, is_last: bool) -> None:
        """Raises `MappingRequired` as soon as the rows so far show a verdict that is unsettled."""
        if not self._gives_negatives:
            cells = (row[at] for at in self._negatives for row in rows)
            self._gives_negatives = any(map(_is_passage, filter(None, cells)))
        awaits_negatives = bool(self._negatives) and not is_last
        for at, watched in self._watched.items():
            is_first = not watched.words
            has_news = watched.is_open and watched.see(list(map(operator.itemgetter(at), rows)))
            if not (has_news or is_last):
                continue
            if is_first and watched.words:
                watched.splits = self._splits(rows, at)
                watched.repeats = len(rows) > len(watched.words) > 1
            if at == self._label:
                self._require_yes_or_no(at, watched)
            # In a sorted file, the first value says too little to give advice on.
            elif (is_last or len(watched.words) > 1) and watched.is_verdict():
                is_excused = self._gives_negatives or awaits_negatives or at in self._mapping.kept
                if watched.denies() or not is_excused:
                    raise self._unsettled(at, watched)

    def _splits(self, rows: Sequence[Cells], at: int) -> float:
        by_anchor: dict[str, set[str]] = {}
        for row in rows:
            words = by_anchor.setdefault(display(row[self._mapping.anchors[0]]), set())
            words.update(map(word_of, items(row[at])[:100]))
        split = sum(len(words - {""}) > 1 for words in by_anchor.values())
        # In a handful of rows, a question that is there twice proves nothing.
        return split / max(len(by_anchor), 8)

    def _require_yes_or_no(self, at: int, watched: _Watched) -> None:
        name = listed([self._columns.names[at]])
        is_worded = any(not word.isdecimal() for word in watched.words.keys() & _YES_OR_NO)
        if watched.kind is Judging.INVERTED:
            cause = f"A yes under {name} marks a row that is no match, which a label would keep."
        elif set(watched.numbers) - {0, 1} and not is_worded:
            cause = f"The label {name} holds other numbers than 0 and 1, so 1 need not be a match."
        elif watched.is_spelled and not self._columns.options.lists:
            fix = Fix("To read them as lists", {"lists": "parse"})
            raise self._columns.refusal(f"The cells of the label {name} spell lists.", fix)
        else:
            return
        fix = self._keeping(at, watched)
        raise self._columns.refusal(
            cause, Fix(fix.reason, {"label": ""} | fix.options, fix.placeholders)
        )

    def _unsettled(self, at: int, watched: _Watched) -> MappingRequired:
        examples = listed(islice(sorted(watched.words.values()), 4))
        fixes = [self._keeping(at, watched)]
        yes = [spelled for word, spelled in watched.words.items() if word in YES]
        if watched.kind is None and "label" in fixes[0].options and yes:
            # Nothing says whether a yes is praise, as under `approved`, or blame, as under `spam`.
            test = f"{self._columns.name(at)}!={min(yes)}"
            fixes = [
                Fix(f"If {min(yes)!r} marks a match", fixes[0].options),
                Fix("If it marks the others", {"where": [*self._columns.options.where, test]}),
            ]
        if not watched.words.keys() & MISMATCH or watched.kind is None:
            # Once one verdict has been followed, a second one mostly says the same.
            place = 0 if self._mapping.filters else len(fixes)
            fixes.insert(place, self._columns.ignoring(at, "If it does not tell matches apart"))
        return self._columns.refusal(
            f"The column {listed([self._columns.name(at)])}, with values such as {examples}, "
            "suggests that some rows are not matches.",
            *fixes,
        )

    def _keeping(self, at: int, watched: _Watched) -> Fix:
        """The option that keeps only the rows which this column calls matches."""
        options, name, words = self._columns.options, self._columns.name(at), watched.words
        parse: dict[str, Any] = {"lists": "parse"} if watched.is_spelled else {}

        def where(reason: str, test: str, *placeholders: str) -> Fix:
            return Fix(reason, {"where": [*options.where, name + test]} | parse, placeholders)

        reason, yes = "To keep only the matches", [words[word] for word in words if word in YES]
        if watched.kind is Judging.INVERTED:
            return where(reason, "!=" + min(yes, default="true"))
        if words.keys() <= _YES_OR_NO and not words.keys() <= _TICKS:
            is_worded = len(yes) == 1 and words.keys() & MATCH
            if is_worded or options.label:
                return where(reason, "=" + min(yes, default="1"))
            return Fix(reason, {"label": name} | parse)
        numbers = watched.numbers
        are_whole = all(number.is_integer() for number in numbers)
        if numbers and {"rank", "distance"} & set(words_of(name)):
            return where("To keep only the nearest", "<=NUMBER", "NUMBER")
        if numbers and (watched.kind is Judging.SCORE or not are_whole):
            low, high = min(numbers), max(numbers)
            least = low + 0.75 * (high - low)
            least = math.ceil(least) if are_whole else least
            least = math.floor(least * 100) / 100
            return where("To keep only the top quarter of its range", f">={least:.15g}")
        if len(numbers) > 3:
            return where("If a higher number is a better match", ">=NUMBER", "NUMBER")
        if len(matches := words.keys() & (MATCH | _TICKS)) == 1:
            return where(reason, "=" + words[matches.pop()])
        return where("To keep the rows with the value that means a match", "=VALUE", "VALUE")


def _is_passage(cell: Any) -> bool:
    return any(word_of(one) not in ("", "[]", "0", "1", "true", "false") for one in passages(cell))


def matching(
    cells: Cells, mapping: Mapping, columns: Columns
) -> tuple[list[Any], list[tuple[Any, NotRelevant]]]:
    """The record's positives that pass `label` and `where`, and the others, each with its error.

    A list of verdicts goes by position. Raises if the whole record is left out.
    """
    positives = [one for at in mapping.positives for one in items(cells[at])]
    errors: dict[int, NotRelevant] = {}
    for row_filter in mapping.filters:
        value = None if row_filter.at is None else cells[row_filter.at]
        if type(value) is list and _goes_by_position(row_filter, mapping, columns):
            if len(value) != len(positives):
                raise InvalidLabel(
                    f"The record has {len(value):,} verdicts for {len(positives):,} positives. "
                    "Give one for each."
                )
            found = ((at, _why_not([one], row_filter.condition)) for at, one in enumerate(value))
            errors = {at: error for at, error in found if error} | errors
        elif error := _why_not(value if type(value) is list else [value], row_filter.condition):
            raise error
    kept = [one for at, one in enumerate(positives) if at not in errors]
    return passages(kept), [(positives[at], errors[at]) for at in sorted(errors)]


def _goes_by_position(row_filter: RowFilter, mapping: Mapping, columns: Columns) -> bool:
    """A list such as `topics` is about the whole record."""
    name, positive = columns.names[row_filter.at or 0], columns.names[mapping.positives[0]]
    is_beside = "." in name and name.rpartition(".")[0] in (positive, positive.rpartition(".")[0])
    return not row_filter.condition or is_beside or judging(name) not in (None, Judging.NEVER)


def _why_not(values: list[Any], condition: Condition | None) -> NotRelevant | None:
    words = list(map(word_of, values)) or [""]
    if condition:
        each = all if condition.comparison == "!=" else any
        if each(_holds(word, condition) for word in words):
            return None
        return NotRelevant(
            f"The {shown(condition.column)} is {display(values[0])[:40] if values else ''!r}, "
            f"and only rows with {shown(''.join(condition))} are kept."
        )
    if words[0] in YES:
        return None
    if words[0] in NO:
        return NotRelevant(f"The label is {words[0]!r}, so this row is not a match.")
    raise InvalidLabel(
        f"The label is {words[0][:40]!r}. Use 1, true, yes or relevant to keep a row, "
        "and 0, false, no or irrelevant to leave it out."
    )


def _holds(word: str, condition: Condition) -> bool:
    wanted = word_of(condition.value)
    number, limit = number_in(word), number_in(wanted)
    if ordering := _ORDERINGS.get(condition.comparison):
        if limit is None:  # an ISO date, whose day holds all of its hours
            day, last = word[: len(wanted)].replace("t", "_"), wanted.replace("t", "_")
            return bool(_ISO_DATE.match(word) and ordering(day, last))
        if _THOUSANDS_OR_DECIMAL.fullmatch(word) and not ordering(
            int(word.replace(",", "")), limit
        ):
            return False  # it is kept only if both of its readings pass
        return number is not None and bool(ordering(number, limit))
    both = {word, wanted}
    is_equal = len(both) == 1 or both in ({"1", "true"}, {"0", "false"})
    is_fraction = number is not None and not both <= {one for one in both if one.isdecimal()}
    return (is_equal or (is_fraction and number == limit)) == (condition.comparison == "=")
