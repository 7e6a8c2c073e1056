"""Streams a version in the shape that a trainer takes: one table, or the BEIR layout as a zip."""

import re
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

import orjson

from app.core.errors import Conflict, InvalidRequest
from app.core.storage import Storage
from app.db.scratch import scratch_database
from app.db.tables import Json
from app.formats import writers
from app.formats.writers import Pipe, Table, gathered, json_line
from app.versions.models import Version
from app.versions.row_flags import (
    FIRST_OF_ANCHOR,
    LAST_OF_ANCHOR,
    NEEDS,
    NEW_MATCH,
    NEW_NEGATIVE,
    NEW_POSITIVE,
    flags_with,
    text_key,
)
from app.versions.schemas import ExportQuery, Format, Profile, Split
from app.versions.snapshot import Flagged, Snapshot

MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv",
    "zip": "application/zip",
}
_WRITERS = {
    Format.JSONL: writers.as_jsonl,
    Format.PARQUET: writers.as_parquet,
    Format.CSV: writers.as_csv,
}
# Trainers go by position, so the order is part of the profile.
COLUMNS: dict[Profile, dict[str, type]] = {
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
# BEIR's loader and MTEB look for the held-out judgments under the name `test`.
_QRELS = {Split.TRAIN: "qrels/train.tsv", Split.EVAL: "qrels/test.tsv"}


NO_CORPUS = (
    "This version has no corpus, so the export holds only the passages that some pair has. "
    "Scores on it will be higher than on all that your retriever searches."
)


class EmptyExport(Conflict):
    """That profile and split of the version have no rows."""

    code = "empty_export"


class ExportFile(NamedTuple):
    pieces: Iterator[bytes]
    filename: str
    media_type: str


def export(storage: Storage, version: Version, asked: ExportQuery) -> ExportFile:
    profile, split = asked.profile, asked.side
    require_format(asked)
    require_rows(version, asked)
    storage.open(version.file_key).close()  # once the answer has begun, it cannot be an error
    snapshot = Snapshot(storage, version)
    if profile == Profile.BEIR:
        pieces, suffix = _as_beir(snapshot, split), "zip"
    else:
        pieces, suffix = _WRITERS[asked.format](_table_of(snapshot, profile, split)), asked.format
    name = normalize("NFKD", version.name or "").encode("ascii", "ignore").decode()
    stem = "-".join(["version", str(version.id), *re.findall("[A-Za-z0-9]+", name), profile, split])
    return ExportFile(pieces, f"{stem}.{suffix}", MEDIA_TYPES[suffix])


def require_rows(version: Version, asked: ExportQuery) -> None:
    if not version.profiles[asked.profile][asked.side]["rows"]:
        raise EmptyExport(f"The export would have no rows. {_why_empty(version, asked.side)}")


def require_format(asked: ExportQuery) -> None:
    if asked.profile == Profile.BEIR and asked.format != Format.JSONL:
        raise InvalidRequest("The profile beir is always a zip of JSON Lines. Leave out `format`.")
    if asked.format == Format.PARQUET and not find_spec("pyarrow"):
        raise InvalidRequest(
            "Writing Parquet needs pyarrow, which the extra feedline[parquet] brings. "
            "Run `pip install pyarrow` where Feedline is installed, or export JSON Lines."
        )


def _why_empty(version: Version, split: Split) -> str:
    if not version.pair_count:
        return "No pair is selected. Add pairs or choose other tags, and freeze again."
    if not version.profiles[Profile.FULL][split]["rows"]:
        return (
            f"With an eval_fraction of {version.eval_fraction:g}, no anchor fell in the {split} "
            "split. Export the split `all`, or freeze again with another fraction."
        )
    return "None of its pairs has a negative, which this profile needs. Use the profile `pairs`."


def _table_of(snapshot: Snapshot, profile: Profile, split: Split) -> Table:
    columns = COLUMNS[profile]
    if profile == Profile.FULL and snapshot.version.has_metadata:
        columns = columns | {"metadata": dict}
    pairs = snapshot.pairs(flags_with(NEEDS[profile].to_be_used, split))
    if profile == Profile.FLAGEMBEDDING:
        return Table(columns, _by_anchor(pairs))
    return Table(columns, ({name: pair[name] for name in columns} for pair, _ in pairs))


def _by_anchor(pairs: Iterable[Flagged]) -> Iterator[Json]:
    """An anchor's pairs may lie far apart. They wait on disk until the last one comes."""
    with scratch_database(_PARKED) as parked:
        for anchor, neighbours in groupby(pairs, lambda flagged: flagged[0]["anchor"]):
            texts, seen = [], 0
            for pair, flags in neighbours:
                texts.append((pair["positive"], pair["negative"]))
                seen |= flags
            if not seen & LAST_OF_ANCHOR:
                entry = text_key(anchor), orjson.dumps(texts)
                parked.execute("INSERT INTO parked VALUES (?, ?)", entry)
                continue
            if not seen & FIRST_OF_ANCHOR:
                texts[:0] = _earlier_texts(parked, anchor)
            positives, negatives = map(_distinct, zip(*texts, strict=True))
            yield {"query": anchor, "pos": positives, "neg": negatives}


def _earlier_texts(parked: sqlite3.Connection, anchor: str) -> list[tuple[str, str | None]]:
    of_anchor = "SELECT texts FROM parked WHERE anchor = ? ORDER BY rowid"
    found = parked.execute(of_anchor, [text_key(anchor)])
    return [texts for (entry,) in found for texts in orjson.loads(entry)]


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def _as_beir(snapshot: Snapshot, split: Split) -> Iterator[bytes]:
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
    for passage in snapshot.corpus():
        text, metadata = passage["text"], passage["metadata"]
        title = metadata.pop("title") if isinstance(metadata.get("title"), str) else ""
        line = {"_id": _id("d", text), "title": title, "text": text}
        yield json_line(line | {"metadata": metadata} if metadata else line)
    wanted = flags_with(NEW_POSITIVE, Split.ALL) | flags_with(NEW_NEGATIVE, Split.ALL)
    for pair, flags in snapshot.pairs(wanted):
        for role, is_new in (("positive", NEW_POSITIVE), ("negative", NEW_NEGATIVE)):
            if flags & is_new:
                yield json_line({"_id": _id("d", pair[role]), "title": "", "text": pair[role]})


def _queries(snapshot: Snapshot, split: Split) -> Iterator[bytes]:
    for pair, _ in snapshot.pairs(flags_with(FIRST_OF_ANCHOR, split)):
        yield json_line({"_id": _id("q", pair["anchor"]), "text": pair["anchor"]})


def _judgments(snapshot: Snapshot, side: Split) -> Iterator[bytes]:
    yield b"query-id\tcorpus-id\tscore\n"
    for pair, _ in snapshot.pairs(flags_with(NEW_MATCH, side)):
        yield f"{_id('q', pair['anchor'])}\t{_id('d', pair['positive'])}\t1\n".encode()


def _id(kind: str, text: str) -> str:
    """Kinds differ because BEIR drops a result that has its query's id."""
    return kind + text_key(text).hex()
