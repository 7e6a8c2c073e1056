"""All that is one person's, and telling it from others' in what was sent to a job.

Jobs also hold items that were refused, so nothing here assumes that an item is sound.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from app.accounts.person import Person, source_of
from app.accounts.service import Caller
from app.annotations import jobs as annotation_jobs
from app.datasets.bulk import BULK_JOB
from app.deletion.jobs import SPANS_JOB
from app.jobs.batches import ERASED_LINE
from app.queues.service import FILL_JOB
from app.searches import service as search_jobs
from app.searches.erasing import Events
from app.searches.events import EventOrigin, origin_of
from app.searches.signals import SIGNALS_JOB
from app.traces.deleting import Traces

Fields = Mapping[str, Any]

_ID_FIELD = re.compile(
    r"""\b((?:identity|user|trace|span|event)_id)["']?\s*:\s*"""
    r"""(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^\s,}"']+))"""
)


@dataclass
class Scope:
    person: Person
    traces: Traces
    events: dict[int, Events] = field(default_factory=dict)  # by dataset

    def has_event(self, origin: EventOrigin) -> bool:
        """An event that names a user is that user's, whoever's trace it is in."""
        if origin.user:
            return origin.user == self.person.hash
        return self.traces.hold(origin.trace_id, origin.span_id)


@dataclass(frozen=True)
class Sieve:
    """Judges the items of one job."""

    scope: Scope
    kind: str
    author: Caller
    dataset_id: int | None

    def is_theirs(self, item: Fields) -> bool:
        return RULES[self.kind](self, item)

    def cleaned(self, line: str) -> str:
        """The line, or what is to stand in its place."""
        item = fields_of(line)
        if self.is_theirs(item):
            return ERASED_LINE
        if isinstance(review := item.get("review"), dict):
            wrote, names = self.scope.person.wrote, ("identity_id", "reviewer")
            kept = {k: v for k, v in review.items() if not (k in names and wrote(v, "reviewer"))}
            if len(kept) < len(review):
                return orjson.dumps({**item, "review": kept}).decode() + "\n"
        return line

    def is_annotation_of_theirs(self, item: Fields) -> bool:
        is_exported = item.get("source") and "identity_id" in item  # so it may be anonymous
        identity_id = item.get("identity_id") or (None if is_exported else self.author.name)
        source = item.get("source") or source_of(self.author.scope)
        return self.scope.person.wrote(identity_id, source) or self._is_in_their_trace(item)

    def is_event_of_theirs(self, item: Fields) -> bool:
        """One that is not the whole search stands for the stored event with its id."""
        origin = origin_of(item)
        return self.scope.has_event(origin) or (not any(origin) and self._names_their_event(item))

    def is_promotion_of_theirs(self, pinned: Fields) -> bool:
        """By the event's key, since its id may have been someone else's before or since."""
        events = self.scope.events.get(self.dataset_id or 0)
        return events is not None and pinned.get("event_key") in events.ids

    def is_signal_of_theirs(self, item: Fields) -> bool:
        is_by_them = self.scope.person.wrote(item.get("identity_id"), "app")
        return is_by_them or self._names_their_event(item)

    def is_filter_for_them(self, params: Fields) -> bool:
        wanted, person = params.get("filter", {}), self.scope.person
        is_named = person.has_id(wanted.get("user_id")) or person.is_named_in(wanted.get("q") or "")
        return is_named or self._is_in_their_trace(wanted)

    def is_change_for_them(self, params: Fields) -> bool:
        wanted = params.get("change", {}).get("filter", {})
        searched = {"q": wanted.get("q"), "user_id": wanted.get("metadata", {}).get("user_id")}
        is_by_event = wanted.get("event_id") is not None and self._names_their_event(wanted)
        return is_by_event or self.is_filter_for_them({"filter": searched})

    def is_request_of_theirs(self, params: Fields) -> bool:
        return "shared" in params and self.is_annotation_of_theirs(params["shared"])

    def _is_in_their_trace(self, item: Fields) -> bool:
        return self.scope.traces.hold(item.get("trace_id"), item.get("span_id"))

    def _names_their_event(self, item: Fields) -> bool:
        events = self.scope.events.get(self.dataset_id or 0)
        return events is not None and str(item.get("event_id")) in events.names


Rule = Callable[[Sieve, Fields], bool]

# The kinds whose input is lines, of which each is judged. The first two can bring in events.
EVENT_BATCHES = (search_jobs.EVENTS_JOB.name, search_jobs.BATCH_JOB.name)
BATCHES: dict[str, Rule] = {
    **dict.fromkeys(EVENT_BATCHES, Sieve.is_event_of_theirs),
    annotation_jobs.BATCH_JOB.name: Sieve.is_annotation_of_theirs,
    SIGNALS_JOB.name: Sieve.is_signal_of_theirs,
}
# With the kinds whose parameters are judged whole.
RULES: dict[str, Rule] = {
    **BATCHES,
    annotation_jobs.REQUEST_JOB.name: Sieve.is_request_of_theirs,
    search_jobs.PROMOTION_JOB.name: Sieve.is_promotion_of_theirs,
    FILL_JOB.name: Sieve.is_filter_for_them,
    SPANS_JOB.name: Sieve.is_filter_for_them,
    BULK_JOB.name: Sieve.is_change_for_them,
}


def fields_of(line: str) -> Fields:
    """Of a line that is broken or cut short, the ids that can still be made out."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(item := orjson.loads(line.lstrip("\ufeff")), dict):
            return item
    found: dict[str, Any] = {}
    for name, as_json, quoted, bare in _ID_FIELD.findall(line.encode(errors="replace").decode()):
        with suppress(orjson.JSONDecodeError):
            found.setdefault(name, orjson.loads(as_json) if as_json else quoted or bare)
    return found | {"metadata": {"user_id": found.get("user_id")}}
