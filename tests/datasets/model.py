"""The rules of one dataset, written plainly, one pair at a time. It shares no code with `app`.

A row is `(texts, tags, metadata)`, with its metadata as a tuple of entries.
"""

from dataclasses import dataclass, field

FEEDBACK = "retrieval_feedback"
PERSON = ("person", None)


class Refused(Exception):
    """Has the error's code. The model may be half changed, so work on a copy."""


@dataclass(eq=False)
class Pair:
    texts: tuple
    origin: str
    tags: frozenset
    metadata: dict
    import_id: int | None = None
    revision: int = 1
    metadata_edited: bool = False
    suppliers: set = field(default_factory=set)  # of (kind, name)

    @property
    def state(self):
        return self.texts, self.tags, self.metadata

    def change(self, texts, tags, metadata):
        if len(tags) > 32:
            raise Refused("tag_limit_reached")
        self.revision += (texts, tags, metadata) != self.state
        self.texts, self.tags, self.metadata = texts, tags, metadata


@dataclass
class Event:
    marks: str = ""  # as in `review_of`
    revision: int = 0
    promoted: dict = field(default_factory=dict)  # the marks of each promoted revision
    gave: dict = field(default_factory=dict)  # the texts and the pair, by positive
    deleted: set = field(default_factory=set)  # the positives of its pairs that a person deleted

    def review(self, marks):
        self.revision += marks != self.marks
        self.marks = marks

    @property
    def state(self):
        if not self.revision:
            return "unreviewed"
        return "promoted" if self.revision in self.promoted else "reviewed"


@dataclass
class Import:
    rows: list
    source: str | None
    status: str = "cancelled"
    taken_back: bool = False


@dataclass
class Source:
    last_import_id: int = 0
    gave: dict = field(default_factory=dict)  # the pair, by row


@dataclass
class Model:
    query: str
    results: str  # every search has this query, and a character for each result
    events: dict
    pairs: list = field(default_factory=list)
    imports: dict = field(default_factory=dict)
    sources: dict = field(default_factory=dict)

    def find(self, texts):
        return next((pair for pair in self.pairs if pair.texts == texts), None)

    def supplied_by(self, supplier):
        return [pair for pair in self.pairs if supplier in pair.suppliers]

    def add(self, texts, tags, metadata, origin, supplier, import_id=None):
        metadata = dict(metadata)
        if pair := self.find(texts):
            only_adds = origin == "search_feedback" or (origin == "import" and pair.metadata_edited)
            joined = metadata | pair.metadata if only_adds else pair.metadata | metadata
            pair.change(texts, pair.tags | tags, joined)
        elif len(tags) > 32:
            raise Refused("tag_limit_reached")
        else:
            self.pairs.append(pair := Pair(texts, origin, tags, metadata, import_id))
        pair.suppliers.add(supplier)
        return pair

    def withdraw(self, supplier, pairs):
        """How many of them go."""
        for pair in pairs:
            pair.suppliers.discard(supplier)
        before, self.pairs = self.pairs, [pair for pair in self.pairs if pair.suppliers]
        return len(before) - len(self.pairs)

    def save(self, row, origin):
        """Whether the pair is new."""
        earlier = self.find(row[0])
        had = earlier.metadata if earlier else {}
        pair = self.add(*row, origin, PERSON)
        pair.metadata_edited |= pair.metadata != had
        return earlier is None

    def edit(self, place, texts, tags, metadata, stale=False):
        pair = self.pairs[place]
        if stale:
            raise Refused("embedding_example_revision_conflict")
        if self.find(texts) not in (None, pair):
            raise Refused("embedding_example_duplicate")
        pair.suppliers |= {PERSON} if texts != pair.texts else set()
        pair.metadata_edited |= metadata != pair.metadata
        pair.change(texts, tags, metadata)

    def replace_tags(self, items):
        for place, tags, stale in sorted(items, key=lambda item: not item[2]):
            self.edit(place, self.pairs[place].texts, tags, self.pairs[place].metadata, stale)

    def retag_all(self, origin, combine, tags):
        counts = {"matched": 0, "changed": 0, "rejected": 0}
        for pair in (pair for pair in self.pairs if pair.origin == origin):
            counts["matched"] += 1
            if len(new := combine(pair.tags, tags)) > 32:
                counts["rejected"] += 1
            else:
                counts["changed"] += new != pair.tags
                pair.change(pair.texts, new, pair.metadata)
        return counts

    def import_rows(self, import_id, rows, source):
        self.imports[import_id] = Import(rows, source, "succeeded")
        earlier = {pair: (pair.revision, pair.state) for pair in self.pairs}
        if source:
            rejected, withdrawn = self._sync(import_id, rows, source)
        else:
            rejected = sum(
                not self._import_row(row, ("import", import_id), import_id) for row in rows
            )
        # The rows of a small file are one change, however many of them name the same pair.
        for pair in self.pairs:
            revision, state = earlier.get(pair, (1, pair.state))
            pair.revision = revision + (pair.state != state)
        created = len(self.pairs) - len(earlier)
        counts = {
            "rows": len(rows),
            "created": created,
            "duplicates": len(rows) - created - rejected,
            "rejected": rejected,
            "tagged": sum(pair.tags != state[1] for pair, (_, state) in earlier.items()),
        }
        if source:
            still = self.sources[source].gave.values()
            removed = self.withdraw(("source", source), withdrawn.difference(still))
            counts |= {"removed": removed, "kept": len(withdrawn) - removed}
        return counts

    def retry(self, import_id):
        job = self.imports[import_id]
        if job.taken_back:
            raise Refused("import_taken_back")
        if self.sources.get(job.source, Source()).last_import_id > import_id:
            raise Refused("sync_superseded")
        if job.status == "succeeded":
            raise Refused("job_not_retryable")
        return self.import_rows(import_id, job.rows, job.source)

    def take_back(self, import_id):
        if self.imports[import_id].source:
            raise Refused("import_is_sync")
        self.imports[import_id].taken_back = True
        held = self.supplied_by(("import", import_id))
        deleted = self.withdraw(("import", import_id), held)
        return {"matched": len(held), "deleted": deleted, "kept": len(held) - deleted}

    def promote(self, name):
        """Whether it was a replay."""
        event, supplier = self.events[name], ("promotion", name)
        if event.revision in event.promoted:
            return True
        judged = list(zip(self.results, event.marks, strict=False))
        negative = next((text for text, mark in judged if mark == "-"), None)
        given = [(self.query, text, negative) for text, mark in judged if mark == "+"]
        before, now = self.supplied_by(supplier), {}
        if not (given or before):
            raise Refused("review_required")
        lost = {positive for positive, (_, pair) in event.gave.items() if pair not in self.pairs}
        event.deleted |= lost
        event.gave = {key: gave for key, gave in event.gave.items() if key not in lost}
        for texts in given:
            if pair := self._give(event, texts, supplier):
                now[pair] = texts
        event.gave = {texts[1]: (texts, pair) for pair, texts in now.items()}
        self.withdraw(supplier, set(before) - now.keys())
        event.promoted[event.revision] = event.marks
        return False

    def promote_carried(self, name, marks, expected_revision):
        event = self.events[name]
        if marks in event.promoted.values():
            return True
        if marks != event.marks and expected_revision != event.revision:
            raise Refused("review_revision_conflict")
        event.review(marks)
        return self.promote(name)

    def _give(self, event, texts, supplier):
        tags, metadata = frozenset([FEEDBACK]), {"doc": texts[1]}
        earlier_texts, earlier = event.gave.get(texts[1], (None, None))
        if not earlier and texts[1] in event.deleted and not self.find(texts):
            return None
        if earlier_texts == texts:
            texts = earlier.texts
        elif earlier:
            tags, metadata = tags | earlier.tags, metadata | earlier.metadata
        pair = self.add(texts, tags, metadata, "search_feedback", supplier)
        pair.metadata_edited |= bool(earlier and earlier.metadata_edited)
        return pair

    def _import_row(self, row, supplier, import_id):
        try:
            return self.add(*row, "import", supplier, import_id)
        except Refused:
            return None

    def _sync(self, import_id, rows, name):
        """How many rows were rejected, and the pairs whose rows are gone."""
        source = self.sources.setdefault(name, Source())
        readable = [row for row in rows if len(row[1]) <= 32]  # the others count as gone
        before, now, rejected, rows = source.gave, {}, len(rows) - len(readable), readable
        for row in rows:
            texts, tags, metadata = row
            alike = [old for old in before if old[0] == texts]
            pair = before[alike[0]] if alike else None
            if pair is None:
                pair = self._import_row(row, ("source", name), import_id)
            elif pair in self.pairs and not (row in before and set(alike) <= set(rows)):
                new_tags = tags.difference(*(old[1] for old in alike))
                pair = self._import_row((pair.texts, new_tags, metadata), ("source", name), None)
            if pair:
                now[row] = pair
            rejected += not pair
        in_file, taken = {row[0] for row in rows}, {row[0] for row in now}
        now |= {old: pair for old, pair in before.items() if old[0] in in_file - taken}
        source.gave, source.last_import_id = now, import_id
        gone = {pair for old, pair in before.items() if old[0] not in in_file}
        return rejected, gone.intersection(self.pairs)
