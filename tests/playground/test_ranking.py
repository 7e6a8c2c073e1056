import random

from benchmarks.generator import pairs
from tests.support.searching import hit_rates, load


def test_it_ranks_as_well_as_a_reference_bm25(api):
    """A question has two words of its passage and four of others, so that it is often missed."""
    rng = random.Random(1)
    passages = [positive for _, positive, _ in pairs(100)]
    words = " ".join(passages).split()
    questions = [rng.sample(text.split(), 2) + rng.sample(words, 4) for text in passages]
    rows = zip(map(" ".join, questions), passages, strict=True)
    load(api, *((question, text, "") for question, text in rows))

    rates = hit_rates(api)

    assert 0.5 < rates["bm25s"] < 0.98
    assert rates["Feedline"] > rates["bm25s"] - 0.05
