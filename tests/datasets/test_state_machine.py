"""Random histories of one dataset, through HTTP, compared with `Model` after every step."""

from collections import Counter
from copy import deepcopy

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.datasets.model import FEEDBACK, Event, Model, Refused
from tests.support import curating
from tests.support.api import ok, refused
from tests.support.curating import WAIT, lines, pair_path
from tests.versions.frozen import freeze

FIELDS = ("anchor", "positive", "negative")
EVENTS = "ef"
CROWD = frozenset(f"tag {number}" for number in range(2, 33))  # leaves room for one more

# So few that pairs from files, people and searches keep meeting.
texts = st.sampled_from([("q", "a", None), ("q", "b", None), ("q", "a", "b"), ("q", "b", "a")])
FEW = [frozenset(names) for names in (["tag 0"], ["tag 1"], ["tag 0", "tag 1"])]
tags = st.sampled_from([frozenset(), *FEW, CROWD, CROWD | FEW[0], CROWD | FEW[2]])
events = st.sampled_from(EVENTS)
marks = st.sampled_from(["+.", "+-", "-+", "++", "--"])
places = st.integers(0, 3)
rarely = st.sampled_from([False, False, False, True])
with_pairs = precondition(lambda self: self.shown)


class Curating(RuleBasedStateMachine):
    def __init__(self, api):
        super().__init__()
        self.api, self.archived = api, False
        self.model = Model("q", "ab", {name: Event() for name in EVENTS})
        self.shown, self.imports, self.promotions, self.versions = [], [], [], {}
        curating.new_tags(api, 33)
        self.tag_ids = {name: tag["id"] for name, tag in api.tags().items()}
        for name in EVENTS:
            ok(curating.record(api, curating.search(name, "ab")))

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

    @initialize(rows=st.lists(st.tuples(texts, tags), min_size=1, max_size=2))
    def begin(self, rows):
        self.import_rows(rows)

    @rule(rows=st.lists(st.tuples(texts, tags), min_size=1, max_size=4))
    def import_rows(self, rows):
        file = lines(dict(zip(FIELDS, t, strict=True), tags=sorted(names)) for t, names in rows)
        answer = self.job("imports", content=file, params={"tags_column": "tags"})
        import_id = answer.json().get("id")
        self.expect(answer, lambda model: model.import_rows(rows, import_id), counts)
        self.imports += [import_id] if import_id else []

    @rule(texts=texts, tags=tags, origin=st.sampled_from(["manual", "playground"]))
    def save(self, texts, tags, origin):
        fields = dict(zip(FIELDS, texts, strict=True))
        answer = curating.save(self.api, **fields, tag_ids=self.ids(tags), origin=origin)
        tags |= {FEEDBACK} if origin == "playground" else set()
        self.expect(answer, lambda m: m.add(texts, tags, origin), lambda a: a.status_code == 201)

    @with_pairs
    @rule(place=places, texts=texts, tags=st.none() | tags, stale=rarely)
    def edit(self, place, texts, tags, stale):
        place %= len(self.shown)
        tags = self.model.pairs[place].tags if tags is None else tags
        pair = self.shown[place] | {"revision": self.shown[place]["revision"] + stale}
        fields = dict(zip(FIELDS, texts, strict=True))
        answer = curating.change(self.api, pair, **fields, tag_ids=self.ids(tags))
        self.expect(answer, lambda model: model.edit(place, texts, tags, stale))

    @with_pairs
    @rule(place=places)
    def delete(self, place):
        place %= len(self.shown)
        answer = self.api.delete(pair_path(self.api, self.shown[place]))
        self.expect(answer, lambda model: model.pairs.pop(place))

    @with_pairs
    @rule(changes=st.lists(st.tuples(tags, rarely), min_size=1, max_size=4))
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

    @with_pairs
    @rule(place=places, adding=st.booleans(), tags=st.sampled_from(FEW))
    def retag_an_origin(self, place, adding, tags):
        origin = self.shown[place % len(self.shown)]["origin"]
        action = "add_tags" if adding else "remove_tags"
        body = {"filter": {"origin": origin}, "action": action, "tag_ids": self.ids(tags)}
        combine = frozenset.union if adding else frozenset.difference
        answer = self.job("examples/bulk", json=body)
        self.expect(answer, lambda model: model.retag_all(origin, combine, tags), counts)

    @rule(place=places)
    def take_an_import_back(self, place):
        import_id = self.imports[-1 - place % len(self.imports)]
        body = {"filter": {"import_id": import_id}, "action": "delete"}
        self.expect(self.job("examples/bulk", json=body), lambda m: m.take_back(import_id), counts)

    @rule(name=events, marks=marks)
    def review(self, name, marks):
        answer = curating.review(self.api, marks, name)
        self.expect(answer, lambda model: model.events[name].review(marks))

    @rule(name=events)
    def promote(self, name):
        answer = curating.promote(self.api, name)
        self.expect(answer, lambda m: m.promote(name), lambda a: a.json()["result"]["replayed"])

    @rule(name=events, reviews=st.lists(marks, min_size=1, max_size=3))
    def review_and_promote(self, name, reviews):
        for marks in reviews:
            self.review(name, marks)
            self.promote(name)

    @precondition(lambda self: not self.archived)
    @rule(name=events, reviews=st.lists(st.tuples(marks, rarely), min_size=1, max_size=3))
    def promote_a_file(self, name, reviews):
        items, outcomes = [], []
        for marks, stale in reviews:
            carried = name, marks, self.model.events[name].revision + stale
            items.append(curating.item(name, marks, "ab", expected_revision=carried[2]))
            replayed, code, self.model = self.attempt(lambda m, c=carried: m.promote_carried(*c))
            outcomes.append("rejected" if code else "replayed" if replayed else "applied")
            self.promotions += [] if code else items[-1:]
        answer = self.job("promotions", content=lines(items))
        assert +Counter(counts(answer)) == Counter(outcomes, rows=len(items))

    @precondition(lambda self: self.promotions)
    @rule()
    def send_the_files_again(self):
        answer = self.job("promotions", content=lines(self.promotions))
        self.expect(answer, lambda _: len(self.promotions), lambda a: counts(a)["replayed"])

    @rule()
    def archive(self):
        self.archived = ok(self.api.post(f"{self.api.dataset}/archive"))["archived_at"]

    @with_pairs
    @rule()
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
        self.shown, fields = page["data"], (*FIELDS, "origin", "import_id", "revision", "tag_ids")
        assert [tuple(map(pair.get, fields)) for pair in self.shown] == [
            (*p.texts, p.origin, p.import_id, p.revision, self.ids(p.tags)) for p in pairs
        ]
        dataset = ok(api.get(api.dataset))
        assert dataset["ready_count"] == page["total_count"] == len(pairs)
        origins = {entry["origin"]: entry["count"] for entry in dataset["origins"]}
        assert origins == Counter(pair.origin for pair in pairs)

    @rule()
    def events_filters_and_versions_are_the_models(self):
        api, both = self.api, list(zip(self.shown, self.model.pairs, strict=True))
        for event in api.everything(f"{api.dataset}/retrieval-events"):
            name, expected = event["event_id"], self.model.events[event["event_id"]]
            assert (event["state"], event["review_revision"]) == (expected.state, expected.revision)
            assert api.pairs(event_id=name) == [shown for shown, p in both if name in p.given_by]
        for name in self.tag_ids.keys() & {"tag 0", "tag 2", FEEDBACK}:
            tagged = api.pairs(tag_id=self.tag_ids[name])
            assert tagged == [shown for shown, pair in both if name in pair.tags]
        for version, pairs in self.versions.items():
            rows = api.everything(f"{version}/examples")
            assert [(*map(r.get, FIELDS), r["origin"], set(r["tags"])) for r in rows] == pairs


def counts(answer):
    return ok(answer, 200)["counts"]


def test_any_history_leaves_what_the_model_has(stack):
    machines = []

    def machine():
        machines.append(Curating(stack.client()))
        return machines[-1]

    # Shrinking a history through HTTP takes minutes, so a failure shows it whole.
    how = settings(max_examples=10, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(machine, settings=how)
    for ended in machines:
        ended.events_filters_and_versions_are_the_models()
