"""Each kind of fault once, on one stack or the other. `make faults` is the long run."""

from contextlib import ExitStack

import pytest

from tests.faults import faults
from tests.faults.cluster import Cluster
from tests.faults.harness import Run
from tests.faults.verdict import Verdict
from tests.support.servers import NotInstalled

LEASE = 1.5

pytestmark = pytest.mark.timeout(400)


def test_one_host_keeps_its_promises_under_faults(tmp_path):
    with Cluster(tmp_path, "sqlite", LEASE) as cluster:
        run = Run(cluster, seed=1)
        assert run.suffer(faults.EVERYWHERE) == Verdict()
    assert run.clients.ledger.pairs and run.clients.ledger.annotations


def test_five_hosts_with_no_shared_disk_keep_their_promises_under_faults(tmp_path):
    with ExitStack() as running:
        try:
            cluster = running.enter_context(Cluster(tmp_path, "postgresql", LEASE))
        except NotInstalled as reason:
            pytest.skip(str(reason))
        run = Run(cluster, seed=1)
        suffered = [faults.freeze_worker, faults.hang_up_mid_upload, *faults.WITH_SERVERS]
        assert run.suffer([*suffered, faults.kill_worker]) == Verdict()
        _what_one_host_stores_another_can_read(cluster, run.clients)
    assert not list(tmp_path.glob("*/files"))


def _what_one_host_stores_another_can_read(cluster, clients):
    api, dataset = clients.api, clients.api.new_dataset("Shared")
    first, second = cluster.urls
    upload = api.post(f"{first}{api.project}/uploads", content="anchor,positive\nq,p\n").json()
    api.succeeded(api.post(f"{second}{dataset}/imports", params={"upload_id": upload["id"]}))
    version = api.succeeded(api.post(f"{dataset}/versions", json={}))["result"]["version_id"]
    export = api.get(f"{second}{dataset}/versions/{version}/export", params={"profile": "pairs"})
    assert export.json() == {"anchor": "q", "positive": "p"}
