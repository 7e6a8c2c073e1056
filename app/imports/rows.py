"""From one record of any format to the rows it gives: pairs, or rejects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from app.core.errors import FeedlineError, InvalidRequest
from app.core.settings import Limits
from app.datasets.metadata import Packed
from app.datasets.texts import Cleaner, EmptyText, NegativeEqualsPositive, Texts, clean, prepare
from app.imports.columns import Mapping
from app.imports.errors import TooManyPairs
from app.imports.options import ReadOptions
from app.imports.readers.records import Record
from app.imports.values import as_text, display, passages, require_relevant, tag_names
from app.jobs.rejects import EXCERPT_CHARS, Reject

# Line, texts, tag names and metadata. A plain tuple, like `Texts` and for the same reason.
PairRow = tuple[int, Texts, tuple[str, ...], Packed]
Row = PairRow | Reject

_NO_NEGATIVE = ("",)


def expand(
    records: Iterator[Record | Reject], mapping: Mapping, options: ReadOptions, limits: Limits
) -> Iterator[Row]:
    """One row for each positive of a record with each of its negatives.

    Every imported row passes through this loop, which is why it is one long function.
    """
    anchor_at, positive_at, negatives_at, tags_at, label_at = mapping
    max_chars, max_pairs = limits.max_text_chars, limits.max_pairs_per_record
    max_negatives, common_tags = options.max_negatives, tag_names(options.tag, ())
    for record in records:
        if isinstance(record, Reject):
            yield record
            continue
        line, cells = record
        positives = passages(cells[positive_at])
        negatives = []
        for at in negatives_at:
            negatives += passages(cells[at])
        if max_negatives is not None:
            del negatives[max_negatives:]
        try:
            if label_at is not None:
                require_relevant(cells[label_at])
            tags = common_tags if tags_at is None else tag_names(cells[tags_at], common_tags)
            if type(anchor := cells[anchor_at]) is not str:
                anchor = as_text(anchor, "anchor")
            if not positives:
                raise EmptyText("The positive is empty. A pair needs an anchor and a positive.")
            if (pairs := len(positives) * (len(negatives) or 1)) > max_pairs:
                raise _too_many(len(positives), len(negatives), max_pairs)
        except FeedlineError as error:
            yield Reject.of(line, error, excerpt(cells))
            continue
        cleaner = clean if pairs == 1 else _cleaning_once()
        relevant = _stored(positives, max_chars, cleaner) if len(positives) > 1 else ()
        for positive in positives:
            for negative in negatives or _NO_NEGATIVE:
                try:
                    texts = prepare(
                        anchor,
                        positive if type(positive) is str else as_text(positive, "positive"),
                        negative if type(negative) is str else as_text(negative, "negative"),
                        max_chars,
                        cleaner,
                    )
                    if texts[3] in relevant:
                        raise NegativeEqualsPositive(
                            "The negative equals another positive of this record. Remove it."
                        )
                except InvalidRequest as error:
                    yield Reject.of(line, error, excerpt((anchor, positive, negative)))
                else:
                    yield line, texts, tags, None


def _cleaning_once() -> Cleaner:
    """For one record, whose texts each come up in many pairs."""
    cleaned: dict[str, bytes] = {}
    refused: dict[tuple[str, str], InvalidRequest] = {}

    def cleaner(text: str, role: str, max_chars: int) -> bytes:
        if text not in cleaned:
            if (text, role) in refused:
                raise refused[text, role].with_traceback(None)
            try:
                cleaned[text] = clean(text, role, max_chars)
            except InvalidRequest as error:
                refused[text, role] = error
                raise
        return cleaned[text]

    return cleaner


def _stored(positives: list[Any], max_chars: int, cleaner: Cleaner) -> set[bytes]:
    """The positives as they would be stored. A bad one is reported by its own rows."""
    texts = set()
    for positive in positives:
        with suppress(InvalidRequest):
            texts.add(cleaner(as_text(positive, "positive"), "positive", max_chars))
    return texts


def _too_many(positives: int, negatives: int, limit: int) -> TooManyPairs:
    return TooManyPairs(
        f"{positives:,} positives and {negatives:,} negatives give more than the limit of "
        f"{limit:,} pairs from one record. Use fewer with max_negatives=N, "
        "or raise FEEDLINE_MAX_PAIRS_PER_RECORD."
    )


def excerpt(cells: Sequence[Any]) -> str:
    """The start of each cell, so that one long text does not crowd out the rest."""
    texts = [text for cell in cells[:20] if (text := display(cell))]
    room = max(EXCERPT_CHARS // (len(texts) or 1) - 4, 30)
    return " | ".join(text if len(text) <= room else text[:room] + "…" for text in texts)
