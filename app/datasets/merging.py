"""What a run of rows does to a dataset. It touches no database, so a dry run can ask it too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.datasets.models import TagIds
from app.datasets.tags import MAX_TAGS_ON_PAIR
from app.datasets.texts import Texts

NewPair = tuple[Texts, TagIds]


@dataclass
class Merge:
    created: dict[bytes, NewPair] = field(default_factory=dict)  # by digest, in order of arrival
    retagged: dict[bytes, TagIds] = field(default_factory=dict)  # stored pairs that gain a tag
    no_room: list[int] = field(default_factory=list)  # positions of rows that change nothing


def merge(rows: Sequence[NewPair], stored: Mapping[bytes, TagIds]) -> Merge:
    """`stored` has the tags of each pair among `rows` that the dataset holds already."""
    result = Merge()
    created, retagged = result.created, result.retagged
    for position, row in enumerate(rows):
        texts, tags = row
        digest = texts[0]
        if digest in stored:
            had = retagged.get(digest) or stored[digest]
        elif digest in created:
            had = created[digest][1]
        elif len(tags) <= MAX_TAGS_ON_PAIR:
            created[digest] = row
            continue
        else:
            had = ()
        if had == tags or (union := tuple(sorted({*had, *tags}))) == had:
            continue
        if len(union) > MAX_TAGS_ON_PAIR:
            result.no_room.append(position)
        elif digest in stored:
            retagged[digest] = union
        else:
            created[digest] = texts, union
    return result
