"""Frozen versions of a dataset, and their exports."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import PurePath
from typing import Any, Literal, TypedDict, Unpack

from .errors import Json
from .files import Destination, File, open_destination
from .jobs import Job, queue_job
from .projects import DatasetAddress, NameOrId
from .results import Result

Profile = Literal["pairs", "triplets", "flagembedding", "beir", "full"]
Format = Literal["jsonl", "parquet", "csv"]
Split = Literal["train", "eval", "all"]
SplitBy = Literal["anchor", "passage"]
Change = Literal["added", "removed"]

_SUFFIXES: dict[str, Format] = {".csv": "csv", ".parquet": "parquet"}
_NOT_WRITTEN = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tsv", ".xls", ".xlsx", ".arrow")


class FreezeOptions(TypedDict, total=False):
    """`tag` and `exclude_tag` are looked up. The others are sent as they are."""

    name: str | None
    tag: NameOrId | Sequence[NameOrId] | None
    exclude_tag: NameOrId | Sequence[NameOrId] | None
    eval_fraction: float | None
    split_by: SplitBy | None
    for_export: Json | None


class Yield(Result):
    rows: int
    left_out: int


class Version(Result):
    id: int
    name: str | None
    selection: Json
    eval_fraction: float
    split_by: SplitBy
    pair_count: int
    corpus_count: int
    eval_seen_in_train: int | None
    unaudited: int | None
    profiles: dict[Profile, dict[Split, Yield]]
    sha256: str
    size: int
    created_at: datetime


class _PairOfVersion(Result):
    id: int
    anchor: str
    positive: str
    negative: str | None
    origin: str
    origin_label: str
    tags: list[str]
    metadata: Json


class FrozenPair(_PairOfVersion):
    split: Split


class ChangedPair(_PairOfVersion):
    change: Change


class Diff(Result):
    added: int
    removed: int


def format_of(to: File | Destination | None, *, is_zip: bool = False) -> Format:
    """The format that a path's suffix asks for, or else JSON Lines."""
    suffix = PurePath(to).suffix.lower() if isinstance(to, str | os.PathLike) else ""
    if suffix in _NOT_WRITTEN and not (is_zip and suffix == ".zip"):
        raise ValueError(
            f"This export is no {suffix} file. End the name in .jsonl, .parquet or .csv, or for "
            "beir in .zip, and compress it afterwards."
        )
    return _SUFFIXES.get(suffix, "jsonl")


class VersionCalls(DatasetAddress):
    def export(
        self,
        to: File | Destination,
        *,
        profile: Profile,
        format: Format | None = None,
        split: Split | None = None,
        version: Version | int | None = None,
        **freezing: Unpack[FreezeOptions],
    ) -> Version:
        """Download a version to a path or an open file.

        With no `version` it freezes one, unless one is the same in every respect. An export that
        would have no rows raises `empty_export`, and freezes nothing.
        """
        format = format or format_of(to, is_zip=profile == "beir")
        if version is not None and freezing:
            raise TypeError(f"A version is frozen already, so it takes no {', '.join(freezing)}.")
        options = {"profile": profile, "format": format, "split": split}
        with open_destination(to) as destination:  # first, so that a wrong path freezes nothing
            if version is None:
                freezing["for_export"] = options
                version = int(self.freeze(**freezing).wait().result["version_id"])
            found = self.version(version) if isinstance(version, int) else version
            self.connection.download(f"{self._version_path(found)}/export", destination, options)
        return found

    def freeze(self, **options: Unpack[FreezeOptions]) -> Job:
        """The job's result has the `version_id`."""
        body: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for option in ("tag", "exclude_tag"):
            body[f"{option}_ids"] = [
                *body.get(f"{option}_ids", ()),
                *self.tag_ids(body.pop(option, None)),
            ]
        return queue_job(self.connection, f"{self.path()}/versions", body)

    def versions(self, limit: int | None = None) -> Iterator[Version]:
        """Newest first."""
        return map(Version, self.connection.pages(f"{self.path()}/versions", {"limit": limit}))

    def version(self, version_id: int) -> Version:
        return Version(self.connection.get(self._version_path(version_id)))

    def frozen_pairs(
        self, version: Version | int, limit: int | None = None
    ) -> Iterator[FrozenPair]:
        path = f"{self._version_path(version)}/examples"
        return map(FrozenPair, self.connection.pages(path, {"limit": limit}))

    def diff(self, version: Version | int, since: Version | int) -> Diff:
        """How many pairs it added and removed. `changed_pairs` lists them."""
        path = f"{self._version_path(version)}/diff"
        page = self.connection.get(path, {"from": _id_of(since), "limit": 1})
        return Diff({count: page[count] for count in ("added", "removed")})

    def changed_pairs(
        self,
        version: Version | int,
        since: Version | int,
        change: Change | None = None,
        limit: int | None = None,
    ) -> Iterator[ChangedPair]:
        options = {"from": _id_of(since), "change": change, "limit": limit}
        pages = self.connection.pages(f"{self._version_path(version)}/diff", options)
        return map(ChangedPair, pages)

    def delete_version(self, version: Version | int) -> None:
        self.connection.send("DELETE", self._version_path(version))

    def _version_path(self, version: Version | int) -> str:
        return f"{self.path()}/versions/{_id_of(version):d}"


def _id_of(version: Version | int) -> int:
    return version if isinstance(version, int) else version.id
