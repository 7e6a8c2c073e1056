"""An audit's result."""

import numpy as np

from app.audits.checks import Found
from app.audits.schemas import AuditResult, Example, Finding, LengthBucket, NoRoom
from app.audits.sketches import Sketches

EXAMPLES = 5
NO_ROOM_EXAMPLES = 100
FIRST_BUCKET_CHARS = 16


def summarise(
    sketches: Sketches, found: dict[Finding, Found], tag_ids: list[int], no_room: list[int]
) -> AuditResult:
    return AuditResult(
        pairs=len(sketches),
        flagged=len(np.unique(np.concatenate([rows for rows, _ in found.values()]))),
        findings={finding: len(rows) for finding, (rows, _) in found.items()},
        tag_ids=dict(zip(Finding, tag_ids, strict=True)),
        examples={finding: _examples(sketches, some) for finding, some in found.items()},
        lengths=_histogram(sketches),
        no_room=NoRoom(count=len(no_room), example_ids=no_room[:NO_ROOM_EXAMPLES]),
    )


def _examples(sketches: Sketches, found: Found) -> list[Example]:
    ids = sketches["id"]
    return [
        Example(
            id=ids.item(row),
            related_id=None if found.related is None else ids.item(found.related[place]),
        )
        for place, row in enumerate(found.rows[:EXAMPLES])
    ]


def _histogram(sketches: Sketches) -> list[LengthBucket]:
    lengths, buckets = sketches["lengths"], []
    low, high = 1, FIRST_BUCKET_CHARS
    while low <= lengths.max(initial=0):
        anchor, positive, negative = ((low <= lengths) & (lengths <= high)).sum(axis=0).tolist()
        buckets.append(
            LengthBucket(min=low, max=high, anchor=anchor, positive=positive, negative=negative)
        )
        low, high = high + 1, high * 2
    return buckets
