"""What a run of rows does to a dataset. It touches no database, so a dry run can ask it too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from app.core.errors import FeedlineError
from app.datasets.metadata import (
    InvalidMetadata,
    Packed,
    add_what_fits,
    overwrite,
    unpack_metadata,
)
from app.datasets.models import Origin, TagIds
from app.datasets.tags import MAX_TAGS_ON_PAIR, TagLimitReached
from app.datasets.texts import Texts

NewPair = tuple[Texts, TagIds, Packed]


class StoredPair(NamedTuple):
    id: int
    tag_ids: TagIds
    metadata: Packed
    metadata_edited: bool
    import_id: int | None
    tagged_by_import: int | None


@dataclass
class Merge:
    created: dict[bytes, NewPair] = field(default_factory=dict)  # by digest, in order of arrival
    # Stored pairs that change, as they will be.
    retagged: dict[bytes, TagIds] = field(default_factory=dict)
    redescribed: dict[bytes, Packed] = field(default_factory=dict)
    # By position, the rows that change nothing, since their pair has no room for what they bring.
    refused: dict[int, FeedlineError] = field(default_factory=dict)

    def tagged(self, stored: Mapping[bytes, StoredPair], import_id: int) -> int:
        """How many earlier pairs gain a tag. An import counts each once, across its chunks."""
        pairs = map(stored.__getitem__, self.retagged)
        return sum(import_id not in (pair.import_id, pair.tagged_by_import) for pair in pairs)


def merge(rows: Sequence[NewPair], stored: Mapping[bytes, StoredPair], origin: Origin) -> Merge:
    """`stored` has each pair among `rows` that the dataset holds already."""
    result = Merge()
    created, retagged, redescribed = result.created, result.retagged, result.redescribed
    for position, row in enumerate(rows):
        texts, tags, metadata = row
        digest = texts[0]
        if pair := stored.get(digest):
            had_tags = retagged.get(digest) or pair.tag_ids
            had_metadata = redescribed.get(digest) or pair.metadata
        elif digest in created:
            _, had_tags, had_metadata = created[digest]
        elif len(tags) <= MAX_TAGS_ON_PAIR:
            created[digest] = row
            continue
        else:
            had_tags, had_metadata = (), None
        try:
            tags = _joined_tags(had_tags, tags)
            metadata = _joined_metadata(had_metadata, metadata, pair, origin)
        except (TagLimitReached, InvalidMetadata) as error:
            result.refused[position] = error.with_traceback(None)
            continue
        if pair is None:
            created[digest] = texts, tags, metadata
            continue
        if tags != had_tags:
            retagged[digest] = tags
        if metadata == pair.metadata:
            redescribed.pop(digest, None)  # a later row may undo an earlier one
        else:
            redescribed[digest] = metadata
    return result


def _joined_tags(had: TagIds, given: TagIds) -> TagIds:
    tags = had if had == given else tuple(sorted({*had, *given}))
    if len(tags) > MAX_TAGS_ON_PAIR:
        raise TagLimitReached.on_pair()
    return tags


def _joined_metadata(had: Packed, given: Packed, pair: StoredPair | None, origin: Origin) -> Packed:
    if given is None or given == had:
        return had
    yields_to_person = origin == Origin.IMPORT and pair is not None and pair.metadata_edited
    if yields_to_person or origin == Origin.SEARCH_FEEDBACK:
        return add_what_fits(had, unpack_metadata(given))
    return overwrite(had, given)
