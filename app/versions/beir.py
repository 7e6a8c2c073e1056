"""The BEIR layout, as a zip. An id is made from the text, so it is the same in every version."""

import zipfile
from collections.abc import Iterator

from app.versions.formats import Pipe, gathered
from app.versions.marks import (
    FIRST_OF_ANCHOR,
    NEW_MATCH,
    NEW_NEGATIVE,
    NEW_POSITIVE,
    marks_with,
    text_key,
)
from app.versions.schemas import Profile, Split
from app.versions.snapshot import Snapshot, json_line

# BEIR's loader and MTEB look for the held-out judgments under the name `test`.
_QRELS = {Split.TRAIN: "qrels/train.tsv", Split.EVAL: "qrels/test.tsv"}


def as_beir(snapshot: Snapshot, split: Split) -> Iterator[bytes]:
    members = {"corpus.jsonl": _corpus(snapshot), "queries.jsonl": _queries(snapshot, split)}
    for side, name in _QRELS.items():
        if split in (side, Split.ALL) and snapshot.version.profiles[Profile.BEIR][side]["rows"]:
            members[name] = _judgments(snapshot, side)
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, lines in members.items():  # opened by name, a member has a fixed date
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in gathered(lines):
                    member.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


def _corpus(snapshot: Snapshot) -> Iterator[bytes]:
    """Whole for either split: a smaller one would flatter the scores."""
    wanted = marks_with(NEW_POSITIVE, Split.ALL) | marks_with(NEW_NEGATIVE, Split.ALL)
    for pair, mark in snapshot.pairs(wanted):
        for role, is_new in (("positive", NEW_POSITIVE), ("negative", NEW_NEGATIVE)):
            if mark & is_new:
                yield json_line({"_id": _id("d", pair[role]), "title": "", "text": pair[role]})


def _queries(snapshot: Snapshot, split: Split) -> Iterator[bytes]:
    for pair, _ in snapshot.pairs(marks_with(FIRST_OF_ANCHOR, split)):
        yield json_line({"_id": _id("q", pair["anchor"]), "text": pair["anchor"]})


def _judgments(snapshot: Snapshot, side: Split) -> Iterator[bytes]:
    yield b"query-id\tcorpus-id\tscore\n"
    for pair, _ in snapshot.pairs(marks_with(NEW_MATCH, side)):
        yield f"{_id('q', pair['anchor'])}\t{_id('d', pair['positive'])}\t1\n".encode()


def _id(kind: str, text: str) -> str:
    """The kinds differ because BEIR drops a result that has its query's id."""
    return kind + text_key(text).hex()
