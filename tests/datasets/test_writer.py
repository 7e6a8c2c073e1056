import pytest

from app.datasets.models import Dataset, Origin
from app.datasets.tags import TagLimitReached, ensure_tags
from app.datasets.texts import prepare
from app.datasets.writer import Retag, delete_pairs, retag, write_pairs
from tests.support.api import ok


@pytest.fixture
def dataset(stack, api):
    with stack.db.read() as session:
        return session.get_one(Dataset, int(api.dataset.rpartition("/")[2]))


@pytest.fixture
def write(stack, dataset):
    def write(rows, import_id=None):
        with stack.db.write() as session:
            names = [name for _, tags in rows for name in tags]
            ids = ensure_tags(session, dataset.project_id, names)
            pairs = [
                (prepare(anchor, "é", None, 100), tuple(sorted({ids[name] for name in tags})), None)
                for anchor, tags in rows
            ]
            origin = Origin.IMPORT if import_id else Origin.MANUAL
            return write_pairs(session, dataset.id, pairs, origin, import_id)

    return write


def total(api, **filters):
    count = ok(api.get(f"{api.dataset}/examples", params=filters))["total_count"]
    assert count == len(api.pairs(**filters))
    return count


def test_a_reused_pair_keeps_its_origin_and_gains_tags(api, write):
    write([("a", ["x"]), ("b", []), ("a", ["Y"])])
    written = write([("a", ["y"]), ("b", ["X"]), ("c", ["x"])], import_id=7)
    assert (len(written.created), written.tagged) == (1, 1)
    x, y = (api.tags()[name]["id"] for name in "xY")
    assert [(p["anchor"], p["origin"], p["revision"], p["tag_ids"]) for p in api.pairs()] == [
        ("a", "manual", 1, [x, y]),
        ("b", "manual", 2, [x]),
        ("c", "import", 1, [x]),
    ]
    assert (total(api), total(api, tag_id=x), total(api, tag_id=x, origin="manual")) == (3, 3, 2)
    assert (total(api, import_id=7), total(api, import_id=8)) == (1, 0)


def test_an_import_counts_a_pair_that_it_tags_twice_once(write):
    write([("a", [])])
    assert [write([("a", [tag])], import_id=7).tagged for tag in "xy"] == [1, 0]


def test_a_row_that_would_give_its_pair_too_many_tags_changes_nothing(api, write):
    full = [f"tag {number}" for number in range(32)]
    written = write([("a", full), ("a", ["more"]), ("b", [*full, "more"]), ("a", full[:1])])
    assert list(written.refused) == [1, 2]
    assert [len(pair["tag_ids"]) for pair in api.pairs()] == [32]


def test_a_project_holds_256_tags(write):
    write([(f"a{number}", [f"tag {number}"]) for number in range(256)])
    with pytest.raises(TagLimitReached):
        write([("b", ["one more"])])


def test_counts_follow_retagging_and_deleting_and_ids_are_not_reused(stack, api, dataset, write):
    first, second = write([("a", ["x"]), ("b", ["x", "y"])], import_id=7).created.values()
    x, y = (api.tags()[name]["id"] for name in "xy")
    with stack.db.write() as session:
        retag(session, dataset.id, [Retag(first, (x,), (y,))])
        assert delete_pairs(session, dataset.id, [second, second + 10**9]) == 1
    assert (total(api, tag_id=x), total(api, tag_id=y), total(api, import_id=7)) == (0, 1, 1)
    assert ok(api.get(api.dataset))["origins"] == [
        {"origin": "import", "label": "Import", "count": 1}
    ]
    assert min(write([("b", [])]).created.values()) > second
