"""Sources: named files that a dataset is kept in step with, and the rows that each gave last."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from app.core.errors import Conflict, Fix, NotFound
from app.datasets.models import Source, SourceRow, TagIds, join_ids
from app.datasets.names import fold
from app.datasets.schemas import SourceOut
from app.datasets.texts import DIGEST_BYTES
from app.db import dialect
from app.http.pagination import Page, PageQuery, fetch_page

FEW_REMOVALS = 10
PAIRS = "pairs"


class TooManyRemovals(Conflict):
    """The sync would withdraw most of the source, or a row that may only have been misread."""

    code = "too_many_removals"


class SyncSuperseded(Conflict):
    """A later sync of the source has been applied."""

    code = "sync_superseded"


class GivenRow(NamedTuple):
    """A `SourceRow` as a plain value."""

    pair_id: int
    key: bytes
    tag_ids: TagIds
    pair_deleted: bool

    @property
    def digest(self) -> bytes:
        return self.key[:DIGEST_BYTES]


_FIELDS = select(*(getattr(SourceRow, name) for name in GivenRow._fields))
_COLUMNS: dict[str, type] = {"source_id": int, **GivenRow.__annotations__, "tag_ids": str}
_DROP_ROW = delete(SourceRow).filter_by(
    source_id=bindparam("source"), pair_id=bindparam("pair"), key=bindparam("row")
)


def find_source(session: Session, dataset_id: int, name: str, holds: str = PAIRS) -> Source | None:
    named = select(Source).filter_by(dataset_id=dataset_id, holds=holds, folded_name=fold(name))
    return session.scalar(named.execution_options(populate_existing=True))


def get_source(session: Session, dataset_id: int, name: str, holds: str = PAIRS) -> Source:
    if source := find_source(session, dataset_id, name, holds):
        return source
    raise NotFound(f"The dataset has no source named {name!r}. GET …/sources lists them.")


def list_sources(session: Session, dataset_id: int, query: PageQuery) -> Page[SourceOut]:
    of_dataset = select(Source).filter_by(dataset_id=dataset_id)
    found, cursor = fetch_page(session, of_dataset, Source.id, query)
    return Page[SourceOut].model_validate({"data": found, "next_cursor": cursor})


def require_latest(source: Source | None, import_id: int) -> None:
    if source and source.last_import_id > import_id:
        raise SyncSuperseded(
            f"Import {source.last_import_id} has synced {source.name!r} since. "
            "To go back to this file, import it again."
        )


def guard_removals(source: Source | None, withdrawn: int, rejected: int) -> None:
    """Refuses what looks like the wrong file. `rejected` leaves out the `not_relevant` rows."""
    if source is None or not withdrawn:
        return
    cause = f"The file would withdraw {withdrawn:,} of the {source.count:,} {source.holds} of "
    if withdrawn > max(source.count / 2, FEW_REMOVALS):
        cause += f"{source.name!r}, so nothing was written. Check that it is the whole source."
    elif rejected > source.rejected:
        cause += (
            f"{source.name!r} while {rejected:,} of its rows are rejected, against "
            f"{source.rejected:,} last time, so nothing was written. Mend the rejected rows."
        )
    else:
        return
    details = {"withdrawn": withdrawn, "count": source.count, "rejected": rejected}
    allow = Fix("To apply it as it is", {"allow_removals": True})
    raise TooManyRemovals(cause, [details], fixes=[allow])


def begin_sync(
    session: Session, dataset_id: int, name: str, import_id: int, holds: str = PAIRS
) -> Source:
    """Makes the source if it is new. The caller has locked the dataset."""
    source = find_source(session, dataset_id, name, holds) or Source(
        dataset_id=dataset_id, holds=holds, name=name, folded_name=fold(name), count=0, rejected=0
    )
    source.last_import_id, source.synced_at = import_id, time.time()
    session.add(source)
    session.flush()
    return source


def rows_of(session: Session, source_id: int, pair_ids: Collection[int]) -> list[GivenRow]:
    rows = session.connection().execute(_FIELDS.where(_of_pairs(session, source_id, pair_ids)))
    return list(map(GivenRow._make, rows))


def tags_given(
    session: Session, source_id: int, pair_ids: Collection[int]
) -> Mapping[bytes, set[int]]:
    """The tags of the source's rows for these pairs, by the digest of the rows' texts."""
    tags = select(func.substr(SourceRow.key, 1, DIGEST_BYTES), SourceRow.tag_ids).distinct()
    given = defaultdict[bytes, set[int]](set)
    for digest, tag_ids in session.execute(tags.where(_of_pairs(session, source_id, pair_ids))):
        given[digest].update(tag_ids)
    return given


def add_rows(
    session: Session, source_id: int, rows: Collection[GivenRow], new_ids: Collection[int]
) -> None:
    """Stores those that are not there. `new_ids` are of pairs that were made just now.

    A pair may have any number of rows, as in a log that repeats it, so its others are not read.
    """
    known = _with_rows(session, source_id, {row.pair_id for row in rows}.difference(new_ids))
    firsts = [row for row in rows if row.pair_id not in known]
    packed = ((source_id, pair, key, join_ids(tags), gone) for pair, key, tags, gone in firsts)
    dialect.bulk_insert(session, SourceRow, _COLUMNS, packed)
    if further := [row._asdict() for row in rows if row.pair_id in known]:
        add = dialect.upsert(session, SourceRow).values(source_id=source_id)
        session.connection().execute(add.on_conflict_do_nothing(), further)
    _count(session, source_id, len(_living(firsts)))


def drop_rows(
    session: Session, source_id: int, rows: Sequence[GivenRow], before: Sequence[GivenRow]
) -> None:
    """`before` has all that the source gave so far for the pairs of these rows."""
    if rows:
        keys = [{"source": source_id, "pair": row.pair_id, "row": row.key} for row in rows]
        session.connection().execute(_DROP_ROW, keys)
        _count(session, source_id, -len(_living(rows) - _living(set(before) - set(rows))))


def note_deleted(session: Session, pair_ids: Sequence[int]) -> None:
    these = dialect.among(session, SourceRow.pair_id, pair_ids)
    mark = update(SourceRow).where(these, ~SourceRow.pair_deleted).values(pair_deleted=True)
    marked = set(
        session.connection().execute(mark.returning(SourceRow.source_id, SourceRow.pair_id))
    )
    for source_id, lost in Counter(source_id for source_id, _ in marked).items():
        _count(session, source_id, -lost)


def _of_pairs(session: Session, source_id: int, pair_ids: Collection[int]) -> ColumnElement[bool]:
    # `+ 0` keeps a planner that takes the source for a small one from reading all of it.
    of_source = SourceRow.source_id + 0 == source_id
    return dialect.among(session, SourceRow.pair_id, sorted(pair_ids)) & of_source


def _with_rows(session: Session, source_id: int, pair_ids: Collection[int]) -> set[int]:
    """Those of these pairs for which the source has a row."""
    if not pair_ids:
        return set()
    dialect.prefer_indexes(session)
    pair_id = dialect.integers(session, sorted(pair_ids))
    keys = select(SourceRow.key).filter_by(source_id=source_id, pair_id=pair_id)
    first = keys.order_by(SourceRow.key).limit(1).scalar_subquery()
    return set(session.connection().scalars(select(pair_id).where(first.is_not(None))))


def _living(rows: Collection[GivenRow]) -> set[int]:
    return {row.pair_id for row in rows if not row.pair_deleted}


def _count(session: Session, source_id: int, gained: int) -> None:
    if gained:
        add = update(Source).filter_by(id=source_id).values(count=Source.count + gained)
        if dialect.passes_milestone(
            session.connection().scalars(add.returning(Source.count)).one(), gained
        ):
            dialect.refresh_statistics(session, SourceRow)
