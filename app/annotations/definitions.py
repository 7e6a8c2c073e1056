"""Definitions: the keys that annotations may have, and the values that each takes."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from app.annotations.jobs import RequestParams, may_be_queued
from app.annotations.models import HAS_VALUE, Annotation, Definition
from app.annotations.schemas import DefinitionChange, DefinitionIn
from app.core.errors import Conflict, InvalidRequest, NotFound
from app.db.dialect import upsert
from app.http.pagination import PageQuery, fetch_page
from app.traces.values import InvalidValue, Rule, ValueType

_FIELDS = (Definition.key, Definition.type, Definition.options, Definition.min, Definition.max)
_NAMED = (Definition.owner_id == bindparam("owner_id"), Definition.key.in_(bindparam("keys")))
_HELD = select(*_FIELDS).where(*_NAMED).with_for_update(read=True, key_share=True)
_TYPES = select(Definition.key, Definition.type).where(*_NAMED)


class DefinitionNotFound(NotFound):
    """No definition has this key."""

    code = "annotation_definition_not_found"

    @classmethod
    def of(cls, key: str) -> "DefinitionNotFound":
        return cls(  # clients match on the wording of the first sentence
            f'The human review with key "{key}" was not found. '
            "Define it with POST /api/v1/annotation-definitions."
        )


class DefinitionExists(Conflict):
    """Another definition has this key."""

    code = "annotation_definition_exists"


class DefinitionInUse(Conflict):
    """The change could orphan values that are stored or queued."""

    code = "annotation_definition_in_use"


def hold_rules(session: Session, owner_id: int, keys: Collection[str]) -> dict[str, Rule]:
    """The rules of those keys that are defined. None changes until the transaction ends."""
    found = session.connection().execute(_HELD, {"owner_id": owner_id, "keys": list(keys)})
    return {fields[0]: _rule(*fields) for fields in found.all()}


def types_of(session: Session, owner_id: int, keys: Collection[str]) -> dict[str, str]:
    found = session.connection().execute(_TYPES, {"owner_id": owner_id, "keys": list(keys)})
    return dict(found.all())


def check_filter_key(session: Session, owner_id: int, key: str | None) -> None:
    """A misspelt key would match nothing, which reads as "there are no such calls"."""
    if key and not types_of(session, owner_id, [key]):
        known = [one.key for one in list_definitions(session, owner_id)[:20]]
        advice = f"Use one of: {', '.join(known)}." if known else "None is defined yet."
        raise InvalidRequest(f'No annotation is defined with the key "{key}". {advice}')


def list_definitions(session: Session, owner_id: int) -> Sequence[Definition]:
    every = select(Definition).filter_by(owner_id=owner_id)
    return session.scalars(every.order_by(Definition.id)).all()


def page(
    session: Session, owner_id: int, query: PageQuery
) -> tuple[Sequence[Definition], str | None]:
    every = select(Definition).filter_by(owner_id=owner_id)
    return fetch_page(session, every, Definition.id, query, sized_by=[Definition.options])


def get(session: Session, owner_id: int, key: str, *, lock: bool = False) -> Definition:
    statement = select(Definition).filter_by(owner_id=owner_id, key=key)
    definition = session.scalar(statement.with_for_update() if lock else statement)
    if definition is None:
        raise DefinitionNotFound.of(key)
    return definition


def create(session: Session, owner_id: int, sent: DefinitionIn) -> tuple[Definition, bool]:
    """The definition, and whether it is new."""
    fields = _fields(sent)
    insert = upsert(session, Definition).values(owner_id=owner_id, key=sent.key, **fields)
    created = session.scalar(insert.on_conflict_do_nothing().returning(Definition.id))
    definition = get(session, owner_id, sent.key)
    if any(getattr(definition, name) != value for name, value in fields.items()):
        raise DefinitionExists(
            f'The key "{sent.key}" is already defined in another way. '
            "Edit that definition, or choose another key."
        )
    return definition, created is not None


def change(session: Session, owner_id: int, key: str, sent: DefinitionChange) -> Definition:
    definition = get(session, owner_id, key, lock=True)
    if sent.key not in (None, key):
        raise InvalidRequest("A definition's key cannot change. Create another one.")
    before = _rule_of(definition)
    for name, value in _fields(sent).items():
        setattr(definition, name, value)
    after = _rule_of(definition)
    if not after.allows_all_of(before):
        _require_no_orphans(session, definition, after if after.type == before.type else None)
    return definition


def delete(session: Session, owner_id: int, key: str) -> None:
    definition = get(session, owner_id, key, lock=True)
    _require_no_orphans(session, definition, None)
    session.delete(definition)


def _fields(sent: DefinitionChange) -> dict[str, Any]:
    return sent.model_dump(exclude={"key"}) | {"options": orjson.dumps(sent.options).decode()}


def _rule_of(definition: Definition) -> Rule:
    return _rule(*(getattr(definition, field.key) for field in _FIELDS))


@lru_cache(maxsize=256)
def _rule(key: str, kind: ValueType, options: str, least: float, most: float) -> Rule:
    if kind == "range":
        return Rule(f'"{key}"', kind, min=least, max=most)
    return Rule(f'"{key}"', kind, orjson.loads(options) or ())


def _require_no_orphans(session: Session, definition: Definition, rule: Rule | None) -> None:
    """`rule` is what values must meet from now on, if any may stay."""

    def has_key(request: RequestParams) -> bool:
        return any(entry.get("key") == definition.key for entry in request.entries)

    if may_be_queued(session, definition.owner_id, has_key):
        raise DefinitionInUse(
            f'Queued annotations may have the key "{definition.key}". '
            "Try again when their jobs have ended."
        )
    of_key = (Annotation.owner_id == definition.owner_id, Annotation.key == definition.key)
    values = select(Annotation.value).where(*of_key, HAS_VALUE)
    for value in session.scalars(values.distinct() if rule else values.limit(1)):
        if rule is None or not _meets(rule, value):
            raise DefinitionInUse(
                f'Stored annotations with the key "{definition.key}" would no longer be valid. '
                "Remove them first, or define a new key."
            )


def _meets(rule: Rule, stored: Any) -> bool:
    try:
        rule.check(orjson.loads(stored))
    except InvalidValue:
        return False
    return True
