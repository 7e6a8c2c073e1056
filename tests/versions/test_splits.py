"""How much of `eval` a model has seen in `train`, and the split by passage."""

import random

from tests.support.api import ok
from tests.versions.frozen import add, freeze, rows_of


def sides(api, version):
    return [rows_of(api, version, "full", split=split) for split in ("train", "eval")]


def test_a_version_counts_the_eval_pairs_whose_positive_is_in_train(api):
    add(api, [(f"question {n}", f"answer {n // 3}", f"answer {n + 1}") for n in range(300)])
    version = freeze(api, eval_fraction=0.4)
    train, held_out = sides(api, version)
    known = {row["positive"] for row in train}
    seen = sum(row["positive"] in known for row in held_out)
    assert 0 < ok(api.get(version))["eval_seen_in_train"] == seen < len(held_out)
    assert ok(api.get(freeze(api)))["eval_seen_in_train"] == 0


def test_split_by_passage_no_question_or_answer_is_on_both_sides(api):
    rng = random.Random(1)
    spellings = "question {}", "QUESTION  {}"
    rows = [
        (rng.choice(spellings).format(rng.randrange(900)), f"answer {rng.randrange(900)}")
        for _ in range(600)
    ]
    add(api, rows)
    version = freeze(api, eval_fraction=0.3, split_by="passage")
    train, held_out = sides(api, version)
    for key in (lambda row: row["positive"], lambda row: row["anchor"].split()[1]):
        assert set(map(key, train)).isdisjoint(map(key, held_out))
    assert 120 < len(held_out) < 240
    told = ok(api.get(version))
    assert (told["split_by"], told["eval_seen_in_train"]) == ("passage", 0)
    listed = api.everything(f"{version}/examples")
    assert [p["id"] for p in listed if p["split"] == "eval"] == [row["id"] for row in held_out]


def test_a_group_that_would_swamp_eval_goes_to_train(api):
    add(api, [(f"question {n}", f"answer {n}") for n in range(40)])
    first = sides(api, freeze(api, eval_fraction=0.2))[1][0]
    add(api, [(f"paraphrase {n}", first["positive"]) for n in range(60)])
    held_out = sides(api, freeze(api, eval_fraction=0.2, split_by="passage"))[1]
    assert held_out and first["positive"] not in [row["positive"] for row in held_out]
