from tests.support.api import ok, refused
from tests.support.searching import found, load, search

RED, GREEN, BOTH = "Red apples keep all winter.", "Green pears ripen.", "Apples and pears, mixed."


def test_distinct_passages_come_best_first_and_nothing_is_saved(api):
    load(api, ("Which keep?", RED, GREEN), ("Which are red?", RED, BOTH), ("apples", "Plums.", ""))
    before = api.pairs()

    answer = search(api, "red apple")

    assert [(hit["rank"], hit["text"]) for hit in answer["data"]] == [(1, RED), (2, BOTH)]
    assert answer["data"][0]["score"] > answer["data"][1]["score"]
    assert [hit["example_id"] for hit in answer["data"]] == [before[0]["id"], before[1]["id"]]
    assert answer["index"] == {"behind": False, "fraction": 1, "waiting_for": None, "error": None}
    assert api.pairs() == before
    assert [job["kind"] for job in api.everything("/api/v1/jobs")] == ["import"]


def test_a_search_stays_within_its_dataset_and_owner(api, stack):
    other = api.new_dataset("other")
    load(api, ("q", RED, ""))
    assert found(api, "apples", other) == []
    load(api, ("q", BOTH, ""), dataset=other)

    assert (found(api, "apples"), found(api, "apples", other)) == ([RED], [BOTH])
    assert refused(stack.client().get(f"{other}/search?q=apples")) == (404, "not_found")
    assert found(stack.client(api.owner, "read"), "apples", other) == [BOTH]


def test_an_archived_dataset_is_indexed_and_searched(api):
    dataset = api.new_dataset("old")
    load(api, ("q", RED, ""), dataset=dataset)
    ok(api.post(f"{dataset}/archive"))

    assert found(api, "winter", dataset) == [RED]
