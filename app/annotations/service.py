"""Checks annotations, and builds the job for a request. The API and the workers share the check."""

from collections.abc import Sequence

import orjson
from pydantic import ValidationError
from sqlalchemy.orm import Session

from app.accounts.person import source_of
from app.accounts.service import Caller
from app.annotations.definitions import DefinitionNotFound, hold_rules
from app.annotations.jobs import REQUEST_JOB, RequestParams
from app.annotations.models import reviewer_hash, slot_of
from app.annotations.schemas import AnnotateIn, AnnotationItem, RemoveIn
from app.annotations.tables import typed
from app.annotations.writing import Write
from app.core.errors import Forbidden, InvalidRequest, NotFound
from app.db.tables import Json
from app.jobs.intake import Planner
from app.jobs.kinds import JobPlan
from app.traces import evaluations, ids
from app.traces import service as spans
from app.traces.instants import to_micros
from app.traces.models import Evaluation


class ParentNotFound(NotFound):
    """The span has no evaluation with this id."""

    code = "parent_annotation_not_found"


def plan_request(
    caller: Caller, trace_id: str, span_id: str, sent: AnnotateIn | RemoveIn, *, strict: bool
) -> Planner:
    """Only what needs the database waits for the transaction, as SQLite has one writer."""
    identity_id = caller.acting_as(sent.metadata.identity_id if sent.metadata else None)
    params = RequestParams(
        shared={"trace_id": trace_id, "span_id": span_id, "identity_id": identity_id},
        entries=_entries(sent),
        all_reviewers=isinstance(sent, RemoveIn) and sent.all_reviewers,
    )
    planned, items = REQUEST_JOB.plan(params), items_of(params, caller)

    def plan(session: Session) -> JobPlan:
        if strict and not spans.exists(session, ids.span_key(caller.owner_id, trace_id, span_id)):
            advice = "Send the span first, or leave out 'Prefer: handling=strict'."
            raise spans.SpanNotFound.at(trace_id, span_id, advice)
        checker = Checker(session, caller.owner_id, items)
        for item in items:
            checker.value_of(item)
        return planned

    return plan


def items_of(params: RequestParams, author: Caller) -> list[AnnotationItem]:
    if params.all_reviewers and author.scope != "write":
        raise Forbidden("Only a key with the scope 'write' may give all_reviewers. Leave it out.")
    try:
        return [AnnotationItem.model_validate(entry | params.shared) for entry in params.entries]
    except ValidationError as error:
        raise InvalidRequest.from_validation(error) from None


def _entries(sent: AnnotateIn | RemoveIn) -> list[Json]:
    if isinstance(sent, AnnotateIn):
        return [entry.model_dump(exclude_none=True) for entry in sent.annotations]
    keys = [{"key": key} for key in sent.keys or ()]
    parents = [{"parent_annotation_id": parent} for parent in sent.parent_annotation_ids or ()]
    return [subject | {"remove": True} for subject in keys + parents]


class Checker:
    """Turns items into writes. It looks up their definitions and evaluations once."""

    def __init__(
        self,
        session: Session,
        owner_id: int,
        items: Sequence[AnnotationItem],
        *,
        from_table: bool = False,
    ) -> None:
        self._owner_id, self._from_table = owner_id, from_table
        self._rules = hold_rules(session, owner_id, {item.key for item in items if item.key})
        parent_ids = {item.parent_annotation_id for item in items if item.parent_annotation_id}
        self._parents = evaluations.by_id(session, parent_ids)

    def value_of(self, item: AnnotationItem) -> bytes | None:
        """The JSON to store, or None for a removal. Raises what is wrong with the item."""
        if item.parent_annotation_id:
            rule = evaluations.rule_of(self._parent(item, item.parent_annotation_id))
        elif item.key in self._rules:
            rule = self._rules[item.key]
        else:
            raise DefinitionNotFound.of(str(item.key))
        if item.remove:
            return None
        value = typed(item.value, rule.type) if self._from_table else item.value
        return orjson.dumps(rule.check(value))

    def write_of(
        self, item: AnnotationItem, author: Caller, accepted_at: int, job_id: int, position: int
    ) -> Write:
        key, parent_id, value = item.key, item.parent_annotation_id, self.value_of(item)
        span_key = ids.span_key(self._owner_id, item.trace_id, item.span_id)
        identity_id, source = _attribution(item, author)
        reviewer = reviewer_hash(identity_id)
        return Write(
            min(to_micros(item.occurred_at), accepted_at) if item.occurred_at else accepted_at,
            job_id,
            position,
            slot_of(span_key, key, parent_id, reviewer),
            reviewer,
            key,
            parent_id,
            self._parents[parent_id].name if parent_id and value else None,
            item.trace_id,
            item.span_id,
            identity_id,
            value,
            item.explanation,
            source,
        )

    def _parent(self, item: AnnotationItem, parent_id: str) -> Evaluation:
        parent = self._parents.get(parent_id)
        span_key = ids.span_key(self._owner_id, item.trace_id, item.span_id)
        if parent is None or parent.span_key != span_key:
            raise ParentNotFound(
                f'The parent annotation "{parent_id}" was not found on this span. '
                "Give the id of one of the span's evaluations."
            )
        return parent


def _attribution(item: AnnotationItem, author: Caller) -> tuple[str | None, str]:
    """Whose value it is, and its source."""
    own_source = source_of(author.scope)
    if item.source is None:
        return author.acting_as(item.identity_id), own_source
    if author.scope != "write" and item.source != own_source:
        raise Forbidden(f"This key writes with the source '{own_source}'. Leave out source.")
    if author.scope == "write" and "identity_id" in item.model_fields_set:
        return item.identity_id, item.source  # an exported row, which may be anonymous
    return author.acting_as(item.identity_id), item.source
