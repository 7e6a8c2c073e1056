import json

import pytest

from tests.audits.findings import ECHO, FALSE, NEAR, REFUND, RESET, audit, tagged
from tests.support.api import ok, refused
from tests.versions.frozen import add, freeze, rows_of

FAULTY = [
    ("How do I reset my password?", RESET),
    ("how do i reset my password", RESET.upper()),
    ("How do I  reset my password?!", RESET.replace("choose", "pick")),
    ("When is my money back?", REFUND),
    ("when is my money back?", "Soon.", REFUND),
    ("Where is the link sent?", RESET, REFUND),
    ("Opening hours", "opening  hours"),
]


def test_an_audit_tags_each_fault_and_changes_no_text(api):
    add(api, FAULTY)
    before, job = api.pairs(), audit(api)
    assert [tagged(api, name) for name in (NEAR, FALSE, ECHO)] == [[0, 1], [4], [6]]
    assert job["counts"] == {"pairs": 7, "tagged": 4, "cleared": 0}
    assert job["progress"] == {"phase": "tagging", "done": 7, "total": 7, "fraction": 1}
    result, ids = job["result"], [pair["id"] for pair in before]
    assert (result["findings"], result["flagged"]) == ({NEAR: 2, FALSE: 1, ECHO: 1}, 4)
    assert result["tag_ids"] == {name: tag["id"] for name, tag in api.tags().items()}
    assert result["examples"] == {
        NEAR: [{"id": ids[0], "related_id": ids[2]}, {"id": ids[1], "related_id": ids[2]}],
        FALSE: [{"id": ids[4], "related_id": ids[3]}],
        ECHO: [{"id": ids[6], "related_id": None}],
    }
    after = api.pairs()
    assert [pair | {"tag_ids": [], "revision": 1} for pair in after] == before
    assert [pair["revision"] for pair in after] == [2, 2, 1, 1, 2, 1, 2]


def test_a_version_can_leave_out_what_was_found(api):
    add(api, FAULTY)
    path = freeze(api, exclude_tag_ids=list(audit(api)["result"]["tag_ids"].values()))
    kept = [row["anchor"] for row in rows_of(api, path, "full")]
    assert kept == [FAULTY[place][0] for place in (2, 3, 5)]


def test_auditing_again_changes_nothing(api):
    add(api, FAULTY)
    first, before = audit(api), api.pairs()
    second = audit(api)
    assert (second["result"], api.pairs()) == (first["result"], before)
    assert second["counts"] == {"pairs": 7, "tagged": 0, "cleared": 0}


def test_a_later_audit_clears_only_its_tags_that_no_longer_apply(api):
    add(api, [(*(*row, None)[:3], "mine") for row in FAULTY] + [("a", "p", None, ECHO)])
    audit(api)
    add(api, FAULTY[:1])
    job = audit(api)
    assert [tagged(api, name) for name in (NEAR, FALSE, ECHO)] == [[1, 2], [4], [6]]
    assert (job["counts"]["cleared"], api.tags()["mine"]["count"]) == (1, 7)


def test_other_datasets_are_neither_compared_nor_tagged(api):
    other = api.new_dataset("other")
    add(api, [FAULTY[0], FAULTY[4]])
    add(api, FAULTY, other)
    assert audit(api)["result"]["flagged"] == 0
    assert not any(pair["tag_ids"] for pair in api.pairs(other))


def test_an_empty_dataset_has_no_findings_and_gets_the_tags(api):
    result = audit(api)["result"]
    assert (result["findings"], result["lengths"]) == ({NEAR: 0, FALSE: 0, ECHO: 0}, [])
    assert list(api.tags()) == [NEAR, FALSE, ECHO]


def test_lengths_are_counted_in_characters(api):
    add(api, [("é" * 16, "世" * 17), ("a", "p" * 65, "n" * 32)])
    assert [tuple(bucket.values()) for bucket in audit(api)["result"]["lengths"]] == [
        (1, 16, 2, 0, 0),
        (17, 32, 0, 1, 1),
        (33, 64, 0, 0, 0),
        (65, 128, 0, 1, 0),
    ]


def test_a_pair_with_no_room_for_a_tag_is_reported(stack, api):
    add(api, [("same", "same", None, *map(str, range(32))), ("also", "also")])
    full = api.pairs()[0]
    done = stack.run("audit", "--json", api=api)
    result = json.loads(done.stdout)["result"]
    assert result["no_room"] == {"count": 1, "example_ids": [full["id"]]}
    assert (result["findings"][ECHO], tagged(api, ECHO), api.pairs()[0]) == (2, [1], full)
    assert (done.returncode, "no room" in done.stderr) == (0, True)


def test_a_full_project_or_an_archived_dataset_is_refused_at_once(api):
    archived = api.new_dataset("archived")
    ok(api.post(f"{archived}/archive"))
    assert refused(api.post(f"{archived}/audits")) == (409, "dataset_archived")
    add(api, [(f"a{n}", "p", None, f"tag {n}") for n in range(254)])
    assert refused(api.post(f"{api.dataset}/audits")) == (409, "tag_limit_reached")


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_command_prints_each_finding(stack, api):
    add(api, FAULTY)
    done = stack.run("audit", api=api)
    lines = [line.split()[:2] for line in done.stdout.splitlines()[2:]]
    assert (done.returncode, lines) == (0, [[NEAR, "2"], [FALSE, "1"], [ECHO, "1"]])


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_command_says_when_all_is_well_and_fails_when_refused(stack, api):
    add(api, FAULTY[2:4], dataset := api.new_dataset("clean"))
    done = stack.run("audit", "--dataset", "clean", api=api)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Found nothing wrong.")
    ok(api.post(f"{dataset}/archive"))
    done = stack.run("audit", "--dataset", "clean", api=api)
    assert (done.returncode, done.stdout, "archived" in done.stderr) == (1, "", True)
