"""Recording, listing and settling findings. An open finding and its tag always go together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from app.audits.models import short_digest
from app.audits.schemas import (
    AuditResult,
    AuditTag,
    FindingExample,
    FindingOut,
    FindingQuery,
    KeepIn,
    LengthBucket,
    NoRoom,
)
from app.datasets import pairs
from app.datasets.models import Dataset, Finding, Pair, TaggedPair
from app.datasets.service import lock_open_dataset
from app.datasets.tags import MAX_TAGS_ON_PAIR, ensure_tags
from app.datasets.writer import Retag, retag
from app.db.dialect import among, bulk_insert
from app.http.pagination import CountedPage

EXAMPLES = 5
NO_ROOM_EXAMPLES = 100
ANCHOR_CHARS = 200

_IN_ORDER = sorted(AuditTag)
_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "pair_id": int,
    "tag": str,
    "tag_id": int,
    "related_id": int,
}


class Seen(NamedTuple):
    """A pair as an audit read it."""

    id: int
    digest: int


# A pair's findings, each with the pair that it was compared with.
Verdict = Mapping[AuditTag, Seen | None]


def ensure_audit_tags(session: Session, dataset_id: int) -> dict[AuditTag, int]:
    """Makes all three, so that a script can always exclude them. It locks the dataset too."""
    project_id = session.get_one(Dataset, dataset_id).project_id
    tag_ids = ensure_tags(session, project_id, [tag.value for tag in AuditTag])
    lock_open_dataset(session, dataset_id)
    return {tag: tag_ids[tag] for tag in AuditTag}


def flagged_ids(session: Session, dataset_id: int, tag_ids: Sequence[int]) -> list[int]:
    """The pairs that have an open finding, or an audit's tag from anywhere."""
    tagged = select(TaggedPair.pair_id).filter_by(dataset_id=dataset_id)
    found = select(Finding.pair_id).where(_open(dataset_id))
    either = found.union(tagged.where(TaggedPair.tag_id.in_(tag_ids)))
    return list(session.connection().scalars(either))


def record(session: Session, dataset_id: int, verdicts: Mapping[Seen, Verdict]) -> list[Retag]:
    """Make these pairs' findings and tags say what was found. Doing it again changes nothing.

    A verdict is void if either pair was edited or deleted after the audit had read it.
    """
    tag_ids = ensure_audit_tags(session, dataset_id)
    related = [other for verdict in verdicts.values() for other in verdict.values() if other]
    fields = select(Pair.id, Pair.key, Pair.tag_ids).filter_by(dataset_id=dataset_id)
    these = fields.where(among(session, Pair.id, [pair.id for pair in (*verdicts, *related)]))
    current = {
        Seen(pair_id, short_digest(key)): tags
        for pair_id, key, tags in session.connection().execute(these)
    }
    judged = [pair for pair in verdicts if pair in current]
    of_judged = among(session, Finding.pair_id, [pair.id for pair in judged])
    session.connection().execute(delete(Finding).where(_open(dataset_id), of_judged))
    settled = select(Finding.pair_id, Finding.tag).filter_by(dataset_id=dataset_id).where(of_judged)
    kept = set(session.connection().execute(settled).tuples())
    both_kept = _kept_beside(session, dataset_id, [pair.id for pair in judged])

    changes, rows = [], []
    for pair in judged:
        due = {
            tag: other and other.id
            for tag, other in verdicts[pair].items()
            if (pair.id, tag) not in kept
            and (other is None or (other in current and (pair.id, tag, other.id) not in both_kept))
        }
        old, due_ids = current[pair], [tag_ids[tag] for tag in due]
        new = [tag for tag in old if tag in due_ids or tag not in tag_ids.values()]
        new = [*new, *(tag for tag in due_ids if tag not in old)][:MAX_TAGS_ON_PAIR]
        changes.append(Retag(pair.id, old, tuple(sorted(new))))
        for tag, related_id in due.items():
            tag_id = tag_ids[tag] if tag_ids[tag] in new else None
            rows.append((dataset_id, pair.id, tag.value, tag_id, related_id))
    retag(session, dataset_id, changes)
    bulk_insert(session, Finding, _COLUMNS, rows)
    return changes


def _kept_beside(
    session: Session, dataset_id: int, pair_ids: Sequence[int]
) -> set[tuple[int | None, str, int]]:
    """These pairs' twins that a person kept. A later audit may rank the two the other way round."""
    twins = select(Finding.related_id, Finding.tag, Finding.pair_id)
    twins = twins.filter_by(dataset_id=dataset_id, tag=AuditTag.NEAR_DUPLICATE, kept=True)
    these = twins.where(among(session, Finding.related_id, pair_ids))
    return set(session.connection().execute(these).tuples())


def summarise(
    session: Session, dataset_id: int, pair_count: int, lengths: list[LengthBucket]
) -> AuditResult:
    def count_pairs(*conditions: ColumnElement[bool]) -> int:
        distinct = select(func.count(Finding.pair_id.distinct()))
        return session.scalars(distinct.where(*conditions)).one()

    is_open, has_no_room = _open(dataset_id), Finding.tag_id.is_(None)
    first = select(Finding.pair_id.label("id"), Finding.related_id).where(is_open)
    first = first.order_by(Finding.pair_id).limit(EXAMPLES)
    examples = {tag: session.execute(first.where(Finding.tag == tag)).all() for tag in AuditTag}
    full = select(Finding.pair_id).where(is_open, has_no_room).distinct().order_by(Finding.pair_id)
    return AuditResult(
        pairs=pair_count,
        flagged=count_pairs(is_open),
        kept=count_pairs(Finding.dataset_id == dataset_id, Finding.kept.is_(True)),
        findings={tag: count_pairs(is_open, Finding.tag == tag) for tag in AuditTag},
        tag_ids=ensure_audit_tags(session, dataset_id),
        examples={t: list(map(FindingExample.model_validate, of)) for t, of in examples.items()},
        lengths=lengths,
        no_room=NoRoom(
            count=count_pairs(is_open, has_no_room),
            example_ids=list(session.scalars(full.limit(NO_ROOM_EXAMPLES))),
        ),
    )


def list_findings(
    session: Session, dataset_id: int, query: FindingQuery
) -> CountedPage[FindingOut]:
    wanted = [_open(dataset_id), *([Finding.tag == query.tag] if query.tag else [])]
    total = session.scalars(select(func.count()).where(*wanted)).one()
    if query.cursor:
        pair_id, place = map(int, query.cursor.split("."))
        wanted.append(tuple_(Finding.pair_id, Finding.tag) > (pair_id, _IN_ORDER[place].value))
    anchor = select(func.substr(Pair.anchor, 1, ANCHOR_CHARS))
    anchor = anchor.where(Pair.dataset_id == dataset_id, Pair.id == Finding.pair_id)
    page = select(Finding, anchor.scalar_subquery()).where(*wanted)
    rows = session.execute(page.order_by(Finding.pair_id, Finding.tag).limit(query.limit + 1)).all()
    data = [
        FindingOut(
            example_id=finding.pair_id,
            tag=finding.tag,
            related_id=finding.related_id,
            reason=_reason(finding),
            anchor=start,
        )
        for finding, start in rows[: query.limit]
    ]
    more = len(rows) > query.limit
    cursor = f"{data[-1].example_id}.{_IN_ORDER.index(data[-1].tag)}" if more else None
    return CountedPage[FindingOut](data=data, next_cursor=cursor, total_count=total)


def keep(session: Session, dataset: Dataset, pair_id: int, asked: KeepIn) -> None:
    [pair] = pairs.lock_current(session, dataset.id, {pair_id: asked.expected_revision})
    chosen = update(Finding).where(_open(dataset.id), Finding.pair_id == pair_id)
    if asked.tag:
        chosen = chosen.where(Finding.tag == asked.tag)
    undue = set(session.connection().scalars(chosen.values(kept=True).returning(Finding.tag_id)))
    left = tuple(tag for tag in pair.tag_ids if tag not in undue)
    retag(session, dataset.id, [Retag(pair_id, pair.tag_ids, left)])


def _open(dataset_id: int) -> ColumnElement[bool]:
    return (Finding.dataset_id == dataset_id) & ~Finding.kept


def _reason(finding: Finding) -> str:
    other = finding.related_id
    if finding.tag == AuditTag.ANCHOR_EQUALS_POSITIVE:
        return "Its anchor is the same text as its positive, so it teaches nothing."
    if other is None:
        return "An earlier audit flagged it. Audit again to see why."
    if finding.tag == AuditTag.NEAR_DUPLICATE:
        return f"Pair {other} asks the same question, with the same or slightly revised passages."
    if other == finding.pair_id:
        return "Its negative is the same text as its own positive."
    return f"Its negative is the positive of pair {other}, which has the same anchor."
