"""Random histories of one dataset, through HTTP, compared with `Model` after every step."""

import os
from collections import Counter
from copy import deepcopy

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from app.jobs.models import Job
from tests.datasets.model import FEEDBACK, Event, Import, Model, Refused
from tests.support import curating
from tests.support.api import ok, refused
from tests.support.curating import WAIT, lines, pair_path
from tests.versions.frozen import freeze

FIELDS = ("anchor", "positive", "negative")
EVENTS = "ef"
HISTORIES = int(os.environ.get("HISTORIES", 6))  # raise it for a longer search
CROWD = frozenset(f"tag {number}" for number in range(2, 33))  # leaves room for one more

# So few that pairs from files, people and searches keep meeting.
texts = st.sampled_from([("q", "a", None), ("q", "b", None), ("q", "a", "b"), ("q", "b", "a")])
FEW = [frozenset(names) for names in (["tag 0"], ["tag 1"], ["tag 0", "tag 1"])]
tags = st.sampled_from([frozenset(), *FEW, CROWD, CROWD | FEW[0], CROWD | FEW[2]])
metadata = st.sampled_from(
    [(), (), (("doc", 1),), (("doc", "a"), ("lang", "en")), (("lang", "de"),)]
)
# Plain ones first, so that a source's next file often has some of its rows unchanged.
rows = st.tuples(texts, st.just(frozenset()), st.just(())) | st.tuples(texts, tags, metadata)
files = st.lists(rows, min_size=1, max_size=4)
sources = st.sampled_from([None, None, "help", "help", "blog"])
events = st.sampled_from(EVENTS)
marks = st.sampled_from(["+.", "+-", "-+", "++", "--"])
places = st.integers(0, 3)
rarely = st.sampled_from([False, False, False, True])

STEPS = {}  # by name: when each is possible, and strategies for its arguments


def step(is_possible=lambda self: True, **arguments):
    def register(method):
        STEPS[method.__name__] = is_possible, st.fixed_dictionaries(arguments)
        return method

    return register


def is_open(machine):
    return not machine.archived


def has_pairs(machine):
    return machine.shown


class Curating(RuleBasedStateMachine):
    def __init__(self, stack):
        super().__init__()
        api = stack.client()
        self.api, self.db, self.archived = api, stack.db, False
        self.model = Model("q", "ab", {name: Event() for name in EVENTS})
        self.shown, self.promotions, self.versions = [], [], {}
        self.due, self.taken = [], set()
        curating.new_tags(api, 33)
        self.tag_ids = {name: tag["id"] for name, tag in api.tags().items()}
        for name in EVENTS:
            ok(curating.record(api, search(name)))

    def ids(self, names):
        return sorted(self.tag_ids[name] for name in names)

    def attempt(self, change):
        """The result or the error's code, and the model as it would be afterwards."""
        model = deepcopy(self.model)
        try:
            return change(model), None, model
        except Refused as error:
            return None, error.args[0], self.model

    def expect(self, response, change, result=None):
        """The server answered as the model does. An archive ends with the write that it refuses."""
        expected, code, model = self.attempt(change)
        if self.archived:
            assert refused(response) in {(409, "dataset_archived"), (409, code)}
            self.archived = ok(self.api.post(f"{self.api.dataset}/unarchive"))["archived_at"]
        elif code:
            assert refused(response) == (409, code)
        else:
            ok(response, 200, 201, 204)
            assert result is None or result(response) == expected
            self.model = model

    def job(self, path, **request):
        return self.api.post(f"{self.api.dataset}/{path}", headers=WAIT, **request)

    def send(self, rows, source, **options):
        file = lines(
            dict(zip(FIELDS, texts, strict=True), tags=sorted(names), about=dict(entries))
            for texts, names, entries in rows
        )
        options |= {"tags_column": "tags", "metadata_column": "about"}
        options |= {"source": source, "allow_removals": True} if source else {}
        return self.job("imports", content=file, params=options)

    def an_import(self, place):
        return list(self.model.imports)[-1 - place % len(self.model.imports)]

    @initialize(rows=files, source=sources)
    def begin(self, rows, source):
        self.import_rows(rows, source, rehearse=False)

    @rule(data=st.data())
    def take_a_step(self, data):
        """Every kind has its turn, in a random order.

        With a rule for each, Hypothesis turns some off and may spend a whole history on one.
        """
        while not (name := next((name for name in self.due if STEPS[name][0](self)), None)):
            self.due = data.draw(st.permutations(list(STEPS)))
        self.due = [other for other in self.due if other != name]
        self.taken.add(name)
        getattr(self, name)(**data.draw(STEPS[name][1], label=name))

    @step(rows=files, source=sources, rehearse=rarely)
    def import_rows(self, rows, source, rehearse):
        rehearse &= not self.archived
        rehearsed = rehearse and counts(self.send(rows, source, dry_run=True))
        answer = self.send(rows, source)
        import_id = answer.json().get("id")
        self.expect(answer, lambda model: model.import_rows(import_id, rows, source), counts)
        assert not rehearse or rehearsed == counts(answer)

    @step(
        lambda self: self.model.sources,
        place=places,
        dropped=st.integers(0, 2),
        more=st.lists(rows, max_size=2),
    )
    def sync_a_revised_file(self, place, dropped, more):
        syncs = [job for job in self.model.imports.values() if job.source]
        last = syncs[-1 - place % len(syncs)]
        self.import_rows(last.rows[dropped:] + more or last.rows, last.source, rehearse=True)

    @step(is_open, rows=files, source=sources)
    def cancel_an_import(self, rows, source):
        """No cancel could be sure to come in time, so a dry run's job is made into one."""
        import_id = ok(self.send(rows, source, dry_run=True))["id"]
        with self.db.write() as session:
            job = session.scalar(select(Job).filter_by(id=import_id))
            job.params = job.params | {"options": job.params["options"] | {"dry_run": False}}
            job.status = "cancelled"
        self.model.imports[import_id] = Import(rows, source)

    @step(is_open, place=places)
    def retry_an_import(self, place):
        import_id = self.an_import(place)
        answer = self.api.post(f"/api/v1/jobs/{import_id}/retry", headers=WAIT)
        self.expect(answer, lambda model: model.retry(import_id), counts)

    @step(row=rows, origin=st.sampled_from(["manual", "playground"]))
    def save(self, row, origin):
        texts, tags, entries = row
        fields = dict(zip(FIELDS, texts, strict=True), metadata=dict(entries))
        answer = curating.save(self.api, **fields, tag_ids=self.ids(tags), origin=origin)
        row = texts, tags | ({FEEDBACK} if origin == "playground" else set()), entries
        self.expect(answer, lambda m: m.save(row, origin), lambda a: a.status_code == 201)

    @step(
        has_pairs,
        place=places,
        texts=st.none() | texts,
        tags=st.none() | tags,
        entries=st.none() | metadata,
        stale=rarely,
    )
    def edit(self, place, texts, tags, entries, stale):
        place %= len(self.shown)
        now = self.model.pairs[place]
        texts, tags = texts or now.texts, now.tags if tags is None else tags
        about = now.metadata if entries is None else dict(entries)
        pair = self.shown[place] | {"revision": self.shown[place]["revision"] + stale}
        fields = dict(zip(FIELDS, texts, strict=True), metadata=about)
        answer = curating.change(self.api, pair, **fields, tag_ids=self.ids(tags))
        self.expect(answer, lambda model: model.edit(place, texts, tags, about, stale))

    @step(has_pairs, place=places)
    def delete(self, place):
        place %= len(self.shown)
        answer = self.api.delete(pair_path(self.api, self.shown[place]))
        self.expect(answer, lambda model: model.pairs.pop(place))

    @step(has_pairs, changes=st.lists(st.tuples(tags, rarely), min_size=1, max_size=4))
    def replace_tags(self, changes):
        items = [(place, *change) for place, change in enumerate(changes[: len(self.shown)])]
        sent = [
            {
                "example_id": self.shown[place]["id"],
                "expected_revision": self.shown[place]["revision"] + stale,
                "tag_ids": self.ids(names),
            }
            for place, names, stale in items
        ]
        answer = self.api.post(f"{self.api.dataset}/examples/tags", json={"items": sent})
        self.expect(answer, lambda model: model.replace_tags(items))

    @step(has_pairs, place=places, adding=st.booleans(), tags=st.sampled_from(FEW))
    def retag_an_origin(self, place, adding, tags):
        origin = self.shown[place % len(self.shown)]["origin"]
        action = "add_tags" if adding else "remove_tags"
        body = {"filter": {"origin": origin}, "action": action, "tag_ids": self.ids(tags)}
        combine = frozenset.union if adding else frozenset.difference
        answer = self.job("examples/bulk", json=body)
        self.expect(answer, lambda model: model.retag_all(origin, combine, tags), counts)

    @step(place=places)
    def take_an_import_back(self, place):
        import_id = self.an_import(place)
        body = {"filter": {"import_id": import_id}, "action": "delete"}
        self.expect(self.job("examples/bulk", json=body), lambda m: m.take_back(import_id), counts)

    @step(name=events, marks=marks)
    def review(self, name, marks):
        answer = curating.review(self.api, marks, name)
        self.expect(answer, lambda model: model.events[name].review(marks))

    @step(name=events)
    def promote(self, name):
        answer = curating.promote(self.api, name)
        self.expect(answer, lambda m: m.promote(name), lambda a: a.json()["result"]["replayed"])

    @step(name=events, reviews=st.lists(marks, min_size=1, max_size=3))
    def review_and_promote(self, name, reviews):
        for marks in reviews:
            self.review(name, marks)
            self.promote(name)

    @step(is_open, name=events, reviews=st.lists(st.tuples(marks, rarely), min_size=1, max_size=3))
    def promote_a_file(self, name, reviews):
        items, outcomes = [], []
        for marks, stale in reviews:
            carried = name, marks, self.model.events[name].revision + stale
            items.append(
                search(name) | {"review": curating.review_of(marks, expected_revision=carried[2])}
            )
            replayed, code, self.model = self.attempt(lambda m, c=carried: m.promote_carried(*c))
            outcomes.append("rejected" if code else "replayed" if replayed else "applied")
            self.promotions += [] if code else items[-1:]
        answer = self.job("promotions", content=lines(items))
        assert +Counter(counts(answer)) == Counter(outcomes, rows=len(items))

    @step(lambda self: self.promotions)
    def send_the_files_again(self):
        answer = self.job("promotions", content=lines(self.promotions))
        self.expect(answer, lambda _: len(self.promotions), lambda a: counts(a)["replayed"])

    @step()
    def archive(self):
        self.archived = ok(self.api.post(f"{self.api.dataset}/archive"))["archived_at"]

    @step(has_pairs)
    def freeze(self):
        pairs = [(*pair.texts, pair.origin, pair.tags) for pair in self.model.pairs]
        self.versions[freeze(self.api)] = pairs

    @invariant()
    def tags_pairs_and_counts_are_the_models(self):
        api, pairs, tags = self.api, self.model.pairs, self.api.tags()
        self.tag_ids = {name: tag["id"] for name, tag in tags.items()}
        uses = Counter({name: tag["count"] for name, tag in tags.items()})
        assert uses == Counter(name for pair in pairs for name in pair.tags)
        page = ok(api.get(f"{api.dataset}/examples", params={"limit": 100}))
        self.shown, fields = (
            page["data"],
            (*FIELDS, "origin", "import_id", "revision", "tag_ids", "metadata"),
        )
        assert [tuple(map(pair.get, fields)) for pair in self.shown] == [
            (*p.texts, p.origin, p.import_id, p.revision, self.ids(p.tags), p.metadata)
            for p in pairs
        ]
        for shown, pair in zip(self.shown, pairs, strict=True):
            listed = api.everything(f"{pair_path(api, shown)}/suppliers")
            named = {(s["kind"], s["source"] or s["import_id"] or s["event_id"]) for s in listed}
            assert named == pair.suppliers
        listed = api.everything(f"{api.dataset}/sources")
        assert {s["name"]: (s["count"], s["last_import_id"]) for s in listed} == {
            name: (len(self.model.supplied_by(("source", name))), source.last_import_id)
            for name, source in self.model.sources.items()
        }
        dataset = ok(api.get(api.dataset))
        assert dataset["ready_count"] == page["total_count"] == len(pairs)
        origins = {entry["origin"]: entry["count"] for entry in dataset["origins"]}
        assert origins == Counter(pair.origin for pair in pairs)

    @step()
    def events_filters_and_versions_are_the_models(self):
        api, both = self.api, list(zip(self.shown, self.model.pairs, strict=True))

        def supplied_by(*supplier):
            return [shown for shown, pair in both if supplier in pair.suppliers]

        for event in api.everything(f"{api.dataset}/retrieval-events"):
            name, expected = event["event_id"], self.model.events[event["event_id"]]
            assert (event["state"], event["review_revision"]) == (expected.state, expected.revision)
            assert api.pairs(event_id=name) == supplied_by("promotion", name)
        for name in self.model.sources:
            assert api.pairs(source=name) == supplied_by("source", name)
        english = [shown for shown, pair in both if pair.metadata.get("lang") == "en"]
        assert api.pairs(**{"metadata.lang": "en"}) == english
        for job in api.everything(f"{api.dataset}/imports"):
            expected = self.model.imports.get(job["id"])
            assert bool(job["taken_back_at"]) == bool(expected and expected.taken_back)
        for name in self.tag_ids.keys() & {"tag 0", "tag 2", FEEDBACK}:
            tagged = api.pairs(tag_id=self.tag_ids[name])
            assert tagged == [shown for shown, pair in both if name in pair.tags]
        for version, pairs in self.versions.items():
            rows = api.everything(f"{version}/examples")
            assert [(*map(r.get, FIELDS), r["origin"], set(r["tags"])) for r in rows] == pairs


def search(name):
    event = curating.search(name, "ab")
    return event | {"results": [r | {"metadata": {"doc": r["text"]}} for r in event["results"]]}


def counts(answer):
    return ok(answer, 200)["counts"]


def test_any_history_leaves_what_the_model_has(stack):
    machines = []

    def machine():
        machines.append(Curating(stack))
        return machines[-1]

    # Shrinking a history through HTTP takes minutes, so a failure shows it whole.
    steps = 2 * len(STEPS)
    how = settings(max_examples=HISTORIES, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(machine, settings=how)
    for ended in machines:
        ended.events_filters_and_versions_are_the_models()
    assert {name for ended in machines for name in ended.taken} == STEPS.keys()
