"""The columns and rows of each profile that is one table."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import orjson

from app.db.scratch import scratch_database
from app.db.tables import Json
from app.versions.marks import FIRST_OF_ANCHOR, LAST_OF_ANCHOR, NEEDS, marks_with, text_key
from app.versions.schemas import Profile, Split
from app.versions.snapshot import Marked, Snapshot

Columns = dict[str, type]

# Trainers go by position, so the order is part of the profile.
COLUMNS: dict[Profile, Columns] = {
    Profile.PAIRS: {"anchor": str, "positive": str},
    Profile.TRIPLETS: {"anchor": str, "positive": str, "negative": str},
    Profile.FLAGEMBEDDING: {"query": str, "pos": list, "neg": list},
    Profile.FULL: {
        "id": int,
        "anchor": str,
        "positive": str,
        "negative": str,
        "origin": str,
        "tags": list,
    },
}

_PARKED = "CREATE TABLE parked (anchor BLOB, texts BLOB); CREATE INDEX by_anchor ON parked (anchor)"


class Table(NamedTuple):
    columns: Columns
    rows: Iterator[Json]


def table_of(snapshot: Snapshot, profile: Profile, split: Split) -> Table:
    columns = COLUMNS[profile]
    pairs = snapshot.pairs(marks_with(NEEDS[profile].to_be_used, split))
    if profile == Profile.FLAGEMBEDDING:
        return Table(columns, _by_anchor(pairs))
    return Table(columns, ({name: pair[name] for name in columns} for pair, _ in pairs))


def _by_anchor(pairs: Iterable[Marked]) -> Iterator[Json]:
    """An anchor's pairs may lie far apart. They wait on disk until the last one comes."""
    with scratch_database(_PARKED) as parked:
        for anchor, neighbours in groupby(pairs, lambda marked: marked[0]["anchor"]):
            texts, marks = [], 0
            for pair, mark in neighbours:
                texts.append((pair["positive"], pair["negative"]))
                marks |= mark
            if not marks & LAST_OF_ANCHOR:
                entry = text_key(anchor), orjson.dumps(texts)
                parked.execute("INSERT INTO parked VALUES (?, ?)", entry)
                continue
            if not marks & FIRST_OF_ANCHOR:
                texts[:0] = _earlier_texts(parked, anchor)
            positives, negatives = map(_distinct, zip(*texts, strict=True))
            yield {"query": anchor, "pos": positives, "neg": negatives}


def _earlier_texts(parked: sqlite3.Connection, anchor: str) -> list[tuple[str, str | None]]:
    of_anchor = "SELECT texts FROM parked WHERE anchor = ? ORDER BY rowid"
    found = parked.execute(of_anchor, [text_key(anchor)])
    return [texts for (entry,) in found for texts in orjson.loads(entry)]


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]
