"""From the records of any format to the rows they give: pairs, or rejects."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import Any

from app.core.errors import FeedlineError, Fix, InvalidRequest
from app.core.settings import Limits
from app.datasets.metadata import Packed
from app.datasets.texts import Cleaner, EmptyText, NegativeEqualsPositive, Texts, clean, prepare
from app.formats.text import utf8_size
from app.imports.errors import NotRelevant, TooManyPairs, UnequalLists
from app.imports.mapping import Cells, Columns, Mapping
from app.imports.names import shown
from app.imports.readers.records import Record, whole_record
from app.imports.values import as_text, display, metadata_of, passages, spelled_list, tag_names
from app.imports.verdicts import matching
from app.jobs.rejects import EXCERPT_CHARS, Reject

# Line, texts, tag names and metadata. A plain tuple, like `Texts` and for the same reason.
PairRow = tuple[int, Texts, tuple[str, ...], Packed]
Row = PairRow | Reject

_NO_NEGATIVE = ("",)


def reshape(
    records: Sequence[Record | Reject], columns: Columns, mapping: Mapping
) -> Sequence[Record | Reject]:
    """The records as `lists=parse` and `pairing=position` say to read them."""
    if columns.options.lists == "parse":
        parsed = mapping.used - set(mapping.metadata)
        records = [one if isinstance(one, Reject) else _parsed(one, parsed) for one in records]
    if columns.options.pairing == "position":
        records = [part for one in records for part in _unzipped(one, columns, mapping)]
    return records


def _parsed(record: Record, columns: set[int]) -> Record:
    line, cells = record[0], list(record[1])
    for at in columns:
        if type(cells[at]) is str and (found := spelled_list(cells[at])) is not None:
            cells[at] = found
    return line, cells


def _unzipped(
    record: Record | Reject, columns: Columns, mapping: Mapping
) -> Sequence[Record | Reject]:
    """A record for each anchor of a list, with its item of every list that is as long."""
    if isinstance(record, Reject) or type(anchors := record[1][mapping.anchors[0]]) is not list:
        return [record]
    line, cells = record
    even = {at for at, cell in enumerate(cells) if type(cell) is list and len(cell) == len(anchors)}
    if not anchors or (len(anchors) > 1 and mapping.positives[0] not in even):
        error = UnequalLists("The record does not have one positive for each anchor. Mend it.")
        return [Reject.of(line, error, excerpt(cells), whole_record(columns.names, cells))]
    return [
        (line, [cell[place] if at in even else cell for at, cell in enumerate(cells)])
        for place in range(len(anchors))
    ]


def expand(
    records: Sequence[Record | Reject], columns: Columns, mapping: Mapping, limits: Limits
) -> Iterator[Row]:
    """One row for each anchor of a record with each of its positives and each of its negatives.

    Every imported row passes through this loop, which is why it is one long function.
    """
    (anchor_at, *joined_at), (positive_at, *more_at) = mapping.anchors, mapping.positives
    negatives_at, tags_at, is_filtered = mapping.negatives, mapping.tags, bool(mapping.filters)
    metadata_at = [(shown(columns.names[at]), at) for at in mapping.metadata]
    max_chars, max_negatives = limits.max_text_chars, columns.options.max_negatives
    tags = common_tags = tag_names(columns.options.tag, ())
    metadata = rejected = None

    def reject(error: FeedlineError, shown: Cells) -> Reject:
        """Only the first reject of a record keeps all of it, and only if it can be mended."""
        nonlocal rejected
        if isinstance(error, NotRelevant) or rejected is cells:
            return Reject.of(line, error, excerpt(shown))
        rejected = cells
        return Reject.of(line, error, excerpt(shown), whole_record(columns.names, cells))

    for record in records:
        if type(record) is Reject:  # `isinstance` is slow to say no
            yield record
            continue
        line, cells = record  # type: ignore[misc, unused-ignore]
        anchor, positives, negatives = cells[anchor_at], passages(cells[positive_at]), []
        for at in more_at:
            positives += passages(cells[at])
        for at in negatives_at:
            negatives += passages(cells[at])
        if max_negatives is not None:
            del negatives[max_negatives:]
        try:
            if is_filtered:
                positives, left_out = matching(cells, mapping, columns)
                yield from (reject(error, (anchor, text)) for text, error in left_out)
                if left_out and not positives:
                    continue
            if tags_at is not None:
                tags = tag_names(cells[tags_at], common_tags)
            if metadata_at:
                metadata = metadata_of((name, cells[at]) for name, at in metadata_at)
            is_plain = type(anchor) is str and not joined_at
            anchors = [anchor] if is_plain else _anchors(cells, mapping.anchors)
            if not positives:
                raise EmptyText("The positive is empty. A pair needs an anchor and a positive.")
            cleaner: Cleaner = clean
            relevant: Container[bytes | None] = ()
            if len(anchors) > 1 or len(positives) > 1 or len(negatives) > 1:
                _require_few(anchors, positives, negatives, len(metadata or b""), limits)
                cleaner = _cleaning_once()
                relevant = _stored(positives, max_chars, cleaner) if len(positives) > 1 else ()
        except FeedlineError as error:
            yield reject(error, cells)
            continue
        for anchor in anchors:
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
                        yield reject(error, (anchor, positive, negative))
                    else:
                        yield line, texts, tags, metadata


def _anchors(cells: Cells, columns: Sequence[int]) -> list[str]:
    """Each text of a list, or the texts of several columns joined by a blank line."""
    parts = [[as_text(one, "anchor") for one in passages(cells[at])] for at in columns]
    if len(parts) == 1:
        return parts[0] or [""]
    rest = [text.strip() for part in parts[1:] for text in part]
    return ["\n\n".join(filter(None, [first.strip(), *rest])) for first in parts[0] or [""]]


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


def _require_few(
    anchors: list[str], positives: list[Any], negatives: list[Any], extra: int, limits: Limits
) -> None:
    """Lists multiply. `extra` is the bytes that each pair has beside its texts."""
    sides = [side for side in (anchors, positives, negatives) if side]
    pairs = len(anchors) * len(positives) * (len(negatives) or 1)
    size = pairs * extra + sum(
        pairs // len(side) * sum(utf8_size(text) for text in side if type(text) is str)
        for side in sides
    )
    if pairs > limits.max_pairs_per_record:
        excess = f"{limits.max_pairs_per_record:,} pairs (FEEDLINE_MAX_PAIRS_PER_RECORD)"
    elif size > limits.max_record_bytes:
        excess = f"{limits.max_record_bytes:,} bytes of pairs (FEEDLINE_MAX_RECORD_BYTES)"
    else:
        return
    share = min(limits.max_pairs_per_record / pairs, limits.max_record_bytes / (size or 1))
    fewer = int(len(negatives) * share)
    raise TooManyPairs(
        f"The record's lists multiply to {pairs:,} pairs of {size:,} bytes, and the limit for one "
        f"record is {excess}. Split the record, or raise the limit.",
        fixes=[Fix("To use fewer negatives", {"max_negatives": fewer})] if fewer else [],
    )


def excerpt(cells: Cells) -> str:
    """The start of each cell, so that one long text does not crowd out the rest."""
    texts = [text for cell in cells[:20] if (text := display(cell))]
    room = max(EXCERPT_CHARS // (len(texts) or 1) - 4, 30)
    return " | ".join(text if len(text) <= room else text[:room] + "…" for text in texts)
