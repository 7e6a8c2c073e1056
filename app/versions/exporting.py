"""From a version and what is asked of it to a file that streams."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

from app.core.errors import Conflict, InvalidRequest
from app.core.storage import Storage
from app.versions import formats
from app.versions.beir import as_beir
from app.versions.models import Version
from app.versions.profiles import table_of
from app.versions.schemas import ExportQuery, Format, Profile, Split
from app.versions.snapshot import Snapshot

MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv",
    "zip": "application/zip",
}
_WRITERS = {
    Format.JSONL: formats.as_jsonl,
    Format.PARQUET: formats.as_parquet,
    Format.CSV: formats.as_csv,
}


class EmptyExport(Conflict):
    """That profile and split of the version have no rows."""

    code = "empty_export"


class Export(NamedTuple):
    pieces: Iterator[bytes]
    filename: str
    media_type: str


def export(storage: Storage, version: Version, asked: ExportQuery) -> Export:
    profile, split = asked.profile, asked.split or asked.profile.default_split
    _require_format(asked)
    if not version.profiles[profile][split]["rows"]:
        raise EmptyExport(f"The export would have no rows. {_why_empty(version, split)}")
    storage.open(version.file_key).close()  # once the answer has begun, it cannot be an error
    snapshot = Snapshot(storage, version)
    if profile == Profile.BEIR:
        pieces, suffix = as_beir(snapshot, split), "zip"
    else:
        pieces, suffix = _WRITERS[asked.format](table_of(snapshot, profile, split)), asked.format
    return Export(pieces, f"version-{version.id}-{profile}-{split}.{suffix}", MEDIA_TYPES[suffix])


def _require_format(asked: ExportQuery) -> None:
    if asked.profile == Profile.BEIR and asked.format != Format.JSONL:
        raise InvalidRequest("The profile beir is always a zip of JSON Lines. Leave out `format`.")
    if asked.format == Format.PARQUET and not find_spec("pyarrow"):
        raise InvalidRequest(
            "Writing Parquet needs pyarrow, which the extra feedline[parquet] brings. "
            "Run `pip install pyarrow` where Feedline is installed, or export JSON Lines."
        )


def _why_empty(version: Version, split: Split) -> str:
    if not version.pair_count:
        return "The version holds no pairs. Add pairs or choose other tags, and freeze again."
    if not version.profiles[Profile.FULL][split]["rows"]:
        return (
            f"With an eval_fraction of {version.eval_fraction:g}, no anchor fell in the {split} "
            "split. Export the split `all`, or freeze again with another fraction."
        )
    return "None of its pairs has a negative, which this profile needs. Use the profile `pairs`."
