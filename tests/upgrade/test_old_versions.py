"""The audit tags and versions of 0.1.0. `test_upgrade` compares every export's bytes."""

from tests.support.api import ok


def old_version(upgraded, name):
    dataset, job = upgraded.history.datasets["default"], upgraded.history.jobs[name]
    return f"{dataset}/versions/{job['result']['version_id']}"


def test_each_tag_of_an_old_audit_is_a_finding(upgraded):
    api, dataset = upgraded.api, upgraded.history.datasets["default"]
    tags = {name: tag for name, tag in api.tags(dataset).items() if name.startswith("audit:")}
    tagged = {(p["id"], name) for name in tags for p in api.pairs(dataset, tag_id=tags[name]["id"])}
    found = api.everything(f"{dataset}/findings")
    assert {(one["example_id"], one["tag"]) for one in found} == tagged != set()


def test_old_versions_can_be_compared_and_claim_no_figure_that_is_unknown(upgraded):
    paths = [old_version(upgraded, name) for name in ("freeze", "freeze by tags")]
    whole, chosen = (ok(upgraded.api.get(path)) for path in paths)
    assert (whole["eval_seen_in_train"], chosen["eval_seen_in_train"]) == (None, 0)
    assert (whole["unaudited"], whole["corpus_count"]) == (None, 0)
    diff = ok(upgraded.api.get(f"{paths[1]}/diff", params={"from": whole["id"]}))
    assert (diff["added"], diff["removed"]) == (0, whole["pair_count"] - chosen["pair_count"])
