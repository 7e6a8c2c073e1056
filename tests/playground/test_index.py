import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.datasets.changelog import Watermark
from app.playground import indexer
from app.playground.engine import PassageIndex
from app.playground.indexer import IndexedText
from tests.support.api import ok
from tests.support.curating import pair_path, save
from tests.support.searching import found, load, search
from tests.support.servers import eventually


def test_a_search_says_that_its_index_is_behind_and_shows_nothing_deleted(new_stack):
    stack = new_stack()
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    old = ok(save(api, "q", "old apples"))

    answer = search(api, "apples", wait=0)
    assert answer["data"] == []
    assert (answer["index"]["behind"], answer["index"]["waiting_for"]) == (True, "worker")

    # On PostgreSQL the worker has a disk of its own, as on another host.
    apart = {"home": stack.folder / "other", "storage_url": stack.runtime.storage.folder}
    elsewhere = apart if "database_url" in stack.settings else {}
    worker = stack.start("worker", "--queue", "bulk", **elsewhere)
    assert found(api, "apples") == ["old apples"]
    stack.kill(worker)

    ok(api.delete(pair_path(api, old)))
    ok(save(api, "q", "new apples"))
    answer = search(api, "apples", wait=0)
    assert (answer["data"], answer["index"]["behind"]) == ([], True)
    ok(api.post(f"{api.dataset}/archive"))


def test_with_no_preference_a_search_catches_up_by_itself(api):
    ok(save(api, "q", "apples"))
    answer = eventually(lambda: ok(api.get(f"{api.dataset}/search?q=apples"))["data"])
    assert [hit["text"] for hit in answer] == ["apples"]


@pytest.mark.parametrize("harm", ["copy deleted", "copy cut short", "all deleted"])
def test_a_lost_index_comes_back(api, stack, harm):
    files = stack.runtime.storage.folder / "search"
    others = set(files.glob("*"))
    load(api, ("q", "apples", ""))
    assert found(api, "apples") == ["apples"]
    copy = stack.settings["home"] / "cache" / "search" / api.dataset.rpartition("/")[2]

    if harm == "copy cut short":
        next(copy.glob("index/words/*.term")).write_bytes(b"cut")
    else:
        shutil.rmtree(copy / "index")
    if harm == "all deleted":
        for file in set(files.glob("*")) - others:
            file.unlink()

    assert found(api, "apples") == ["apples"]


def test_a_large_dataset_is_updated_in_part(api):
    load(api, *((f"q{n}", f"apple a{n}", "shared") for n in range(3000)))
    assert found(api, "a0 shared") == ["shared", "apple a0"]
    first = ok(api.get(f"{api.dataset}/examples?limit=1"))["data"][0]

    ok(api.delete(pair_path(api, first)))
    ok(save(api, "q", "apple a1", negative="pear"))

    assert sorted(found(api, "a0 a1 a2999 shared pear")) == [
        "apple a1",
        "apple a2999",
        "pear",
        "shared",
    ]


blocks = st.dictionaries(st.integers(0, 3), st.lists(st.integers(1, 6), max_size=4), max_size=4)


@settings(max_examples=12)
@given(st.lists(blocks, min_size=1, max_size=3), st.sampled_from([0, 1000]))
def test_after_any_updates_the_index_has_each_passage_once(updates, keys_between_commits):
    """A block is given as the keys of its passages. Its one pair has the block's number as id."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(indexer, "MAX_KEYS", keys_between_commits),
    ):
        held = {}
        for update in updates:
            held |= update
            read = [
                (b, [IndexedText(k, b, f"word {k}") for k in keys]) for b, keys in update.items()
            ]
            indexer.update(PassageIndex(Path(folder)), read)
        hits = PassageIndex(Path(folder)).search("word", 0, 100)

    assert sorted(hit.key for hit in hits) == sorted(set().union(*held.values()))
    assert all(hit.key in held[hit.holder] for hit in hits)


def test_a_moment_from_before_the_newest_pair_was_deleted_is_the_earlier_one():
    history = [Watermark(9, 0), Watermark(10, 0), Watermark(9, 1), Watermark(11, 1)]
    for place, moment in enumerate(history):
        assert [other for other in history if moment.is_after(other)] == history[:place]
