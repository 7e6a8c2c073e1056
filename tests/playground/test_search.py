from tests.support.api import ok, refused
from tests.support.curating import change, pair_path, promoted, save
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


def test_the_index_follows_every_way_that_texts_change(api):
    first, second = (ok(save(api, anchor, RED)) for anchor in "ab")
    assert found(api, "apples") == [RED]

    ok(change(api, first, positive=GREEN))
    assert (found(api, "pears"), found(api, "apples")) == ([GREEN], [RED])
    ok(api.delete(pair_path(api, second)))
    assert found(api, "apples") == []

    promoted(api, "+.", texts=[BOTH, "Plums."])
    assert found(api, "apples plums") == [BOTH]
    promoted(api, ".+", texts=[BOTH, "Plums."])
    assert found(api, "apples plums") == ["Plums."]

    api.succeeded(api.post(f"{api.dataset}/examples/bulk", json={"action": "delete", "all": True}))
    assert found(api, "pears plums") == []


def test_words_are_found_in_any_script_whatever_their_case_and_accents(api):
    passages = {
        "acao": "A AÇÃO subiu.",
        "STRASSE": "Die Straße ist lang.",
        "running": "She runs daily.",
        "москва": "МОСКВА — столица.",
        "οδος": "Η ΟΔΌΣ είναι κλειστή.",
        "退款": "如何申请退款和换货",
        "猫": "我家的猫很可爱",
        "パスワード": "パスワードを変更する方法",
        "서울": "서울에서 살아요",
        "ภาษา": "ฉันเรียนภาษาไทย",
        "كتاب": "هذا كِتَاب جديد",
        "किताब": "यह किताब नई है",
        "e4021": "Error E4021: no paper.",
    }
    load(api, *(("q", text, "") for text in passages.values()))

    assert {q: found(api, q) for q in passages} == {q: [text] for q, text in passages.items()}


def test_a_query_is_plain_words(api):
    load(api, ("q", RED, GREEN))
    for q in '"winter', "-winter", "text:winter*", "NOT (winter", "winter' --", "\0winter\n":
        assert found(api, q) == [RED]
    for q in "", " ", "*", "%", "w" * 512:
        assert found(api, q) == []
    for query in "", f"q={'w' * 513}", "q=a&limit=0", "q=a&cursor=-1":
        assert refused(api.get(f"{api.dataset}/search?{query}")) == (400, "invalid_request")


def test_stop_words_count_only_in_a_query_that_has_no_others(api):
    load(api, ("q", RED, "To be or not to be, I say."))
    assert found(api, "I am to be an apple") == [RED]
    assert found(api, "not to be") == ["To be or not to be, I say."]


def test_pages_give_each_passage_once_up_to_rank_1000(api):
    load(api, *(("q", f"apple {n}", "") for n in range(1050)))
    found(api, "apple")

    hits = api.everything(f"{api.dataset}/search", q="apple", limit=90)

    assert [hit["rank"] for hit in hits] == list(range(1, 1001))
    assert len({hit["text"] for hit in hits}) == 1000
