import pytest

from tests.support.api import ok, refused
from tests.support.curating import pair_path
from tests.versions.frozen import add, freeze


def id_of(version):
    return version.rpartition("/")[2]


def changes(api, new, old, **options):
    pairs = api.everything(f"{new}/diff", **{"from": id_of(old)}, **options)
    return [(pair["change"], pair["anchor"]) for pair in pairs]


def test_a_diff_goes_by_texts_whatever_happens_to_ids_and_tags(api):
    add(api, [(name, "p") for name in ("edited", "deleted", "again", "tagged", "same")])
    old, (edited, deleted, again, *_) = freeze(api), api.pairs()
    ok(api.put(pair_path(api, edited), json={"negative": "n", "expected_revision": 1}))
    for pair in (deleted, again):
        ok(api.delete(pair_path(api, pair)))
    add(api, [("again", "p"), ("tagged", "p", None, "x"), ("new", "p")])
    new = freeze(api)
    expected = [
        ("added", "edited"),
        ("added", "new"),
        ("removed", "edited"),
        ("removed", "deleted"),
    ]
    assert changes(api, new, old) == changes(api, new, old, limit=1) == expected
    assert changes(api, new, old, limit=3) == expected
    assert changes(api, new, old, change="added", limit=1) == expected[:2]
    assert changes(api, old, new, change="removed") == [("removed", "edited"), ("removed", "new")]
    page = ok(api.get(f"{new}/diff", params={"from": id_of(old), "limit": 1}))
    assert (page["added"], page["removed"], page["data"][0]["negative"]) == (2, 2, "n")
    assert changes(api, new, new) == changes(api, new, old, cursor=10**17) == []


@pytest.mark.parametrize("database", ["sqlite"])
def test_pages_of_large_pairs_end_early(api):
    empty = freeze(api)
    add(api, [(f"a{n}", "世" * 250_000) for n in range(5)])
    new = freeze(api)
    for path in (f"{new}/diff?from={id_of(empty)}", f"{new}/examples"):
        assert len(ok(api.get(path))["data"]) == 3
    assert len(changes(api, new, empty)) == len(api.everything(f"{new}/examples")) == 5


def test_a_diff_needs_a_version_of_the_same_dataset(api):
    version, foreign = freeze(api), freeze(api, api.new_dataset("other"))
    assert refused(api.get(f"{version}/diff?from={id_of(foreign)}")) == (404, "not_found")
    assert refused(api.get(f"{version}/diff")) == (400, "invalid_request")
