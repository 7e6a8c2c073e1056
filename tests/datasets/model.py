"""The rules of one dataset, written plainly, one pair at a time. It shares no code with `app`."""

from dataclasses import dataclass, field

FEEDBACK = "retrieval_feedback"


class Refused(Exception):
    """Has the error's code. The model may be half changed, so work on a copy."""


@dataclass
class Pair:
    texts: tuple
    origin: str
    tags: frozenset
    import_id: int | None = None
    revision: int = 1
    edited: bool = False
    saved: bool = False
    given_by: set = field(default_factory=set)
    answerable: set = field(default_factory=set)  # the events whose correction may retract it

    def change(self, texts, tags):
        if len(tags) > 32:
            raise Refused("tag_limit_reached")
        self.revision += (texts, tags) != (self.texts, self.tags)
        self.edited |= texts != self.texts
        self.texts, self.tags = texts, tags


@dataclass
class Event:
    marks: str = ""  # as in `review_of`
    revision: int = 0
    promoted: dict = field(default_factory=dict)  # the marks of each promoted revision

    def review(self, marks):
        self.revision += marks != self.marks
        self.marks = marks

    @property
    def state(self):
        if not self.revision:
            return "unreviewed"
        return "promoted" if self.revision in self.promoted else "reviewed"


@dataclass
class Model:
    query: str
    results: str  # every search has this query, and a character for each result
    events: dict
    pairs: list = field(default_factory=list)

    def find(self, texts):
        return next((pair for pair in self.pairs if pair.texts == texts), None)

    def add(self, texts, tags, origin, import_id=None):
        """Whether the pair is new."""
        if pair := self.find(texts):
            pair.change(texts, pair.tags | tags)
            pair.saved |= origin != "import"
            return False
        if len(tags) > 32:
            raise Refused("tag_limit_reached")
        self.pairs.append(Pair(texts, origin, tags, import_id))
        return True

    def import_rows(self, rows, import_id):
        counts = {"rows": len(rows), "created": 0, "duplicates": 0, "rejected": 0}
        earlier = [(pair, pair.revision) for pair in self.pairs]
        for texts, tags in rows:
            try:
                new = self.add(texts, tags, "import", import_id)
                counts["created" if new else "duplicates"] += 1
            except Refused:
                counts["rejected"] += 1
        # The rows of a small file are one change, however many of them tag the same pair.
        for pair in self.pairs[len(earlier) :]:
            pair.revision = 1
        for pair, revision in earlier:
            pair.revision = min(pair.revision, revision + 1)
        return counts | {"tagged": sum(pair.revision > revision for pair, revision in earlier)}

    def edit(self, place, texts, tags, stale=False):
        pair = self.pairs[place]
        if stale:
            raise Refused("embedding_example_revision_conflict")
        if self.find(texts) not in (None, pair):
            raise Refused("embedding_example_duplicate")
        pair.change(texts, tags)

    def replace_tags(self, items):
        for place, tags, stale in sorted(items, key=lambda item: not item[2]):
            self.edit(place, self.pairs[place].texts, tags, stale)

    def retag_all(self, origin, combine, tags):
        counts = {"matched": 0, "changed": 0, "rejected": 0}
        for pair in (pair for pair in self.pairs if pair.origin == origin):
            counts["matched"] += 1
            if len(new := combine(pair.tags, tags)) > 32:
                counts["rejected"] += 1
            else:
                counts["changed"] += new != pair.tags
                pair.change(pair.texts, new)
        return counts

    def take_back(self, import_id):
        matched = [pair for pair in self.pairs if pair.import_id == import_id]
        gone = [pair for pair in matched if not (pair.edited or pair.saved)]
        self.pairs = [pair for pair in self.pairs if pair not in gone]
        return {"matched": len(matched), "deleted": len(gone), "kept": len(matched) - len(gone)}

    def promote(self, name):
        """Whether it was a replay."""
        event = self.events[name]
        if event.revision in event.promoted:
            return True
        judged = list(zip(self.results, event.marks, strict=False))
        negative = next((text for text, mark in judged if mark == "-"), None)
        given = [(self.query, text, negative) for text, mark in judged if mark == "+"]
        dropped = [p for p in self.pairs if name in p.given_by and p.texts not in given]
        if not (given or any(p.origin == "search_feedback" and not p.edited for p in dropped)):
            raise Refused("review_required")
        for texts in given:
            if self.add(texts, frozenset([FEEDBACK]), "search_feedback"):
                self.find(texts).answerable.add(name)
            self.find(texts).given_by.add(name)
        for pair in dropped:
            self._retract(pair, name)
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

    def _retract(self, pair, name):
        pair.given_by.remove(name)
        if name in pair.answerable:
            pair.answerable = set(pair.given_by)
            if not (pair.given_by or pair.edited):
                self.pairs.remove(pair)
