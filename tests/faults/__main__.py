"""`python -m tests.faults`: the long run, on both stacks. It exits with 1 if a promise broke."""

import argparse
import math
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.cluster import Cluster
from tests.faults.harness import Run, faults_for


def long_run(database, options):
    folder = Path(tempfile.mkdtemp(prefix="feedline-faults-"))
    print(f"{database}, seed {options.seed}, log in {folder}", flush=True)
    with Cluster(folder, database, options.lease) as cluster:
        run = Run(cluster, options.seed, longest_outage=8)
        kinds = [f for f in faults_for(cluster) if not options.only or f.__name__ in options.only]
        faults = []
        verdict = run.suffer(_rounds(kinds, options, faults))
    ledger = run.clients.ledger
    print(f"  {len(faults)} faults of {len(set(faults))} kinds")
    print(
        f"  acknowledged: {len(ledger.counts):,} jobs, {len(ledger.pairs):,} pairs, "
        f"{len(ledger.annotations):,} annotations"
    )
    print(f"  jobs that gave up and were retried: {len(ledger.retried)}")
    _slowest("resumption after a worker's death", run.resumptions)
    _slowest("submission with Redis away", run.submissions)
    _slowest("feedback beside a rude neighbour, until it could be read", run.feedback_delays)
    for name, found in vars(verdict).items():
        print(f"  {name.replace('_', ' ')}: {len(found)}", *found[:5], sep="\n    ", flush=True)
    if kept := not any(vars(verdict).values()):
        shutil.rmtree(folder)
    return kept


def _rounds(kinds, options, given):
    """Each kind once in a round, until the count or the time is up. They are added to `given`."""
    chance, deadline = random.Random(options.seed), time.monotonic() + options.minutes * 60
    while True:
        for fault in chance.sample(kinds, len(kinds)):
            if len(given) == options.faults or time.monotonic() > deadline:
                return
            given.append(fault)
            print(time.strftime("%X"), len(given), fault.__name__, file=sys.stderr)
            yield fault


def _slowest(what, seconds):
    if seconds:
        print(f"  slowest {what}: {max(seconds):.2f} s, of {len(seconds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=105, help="on each stack")
    parser.add_argument("--minutes", type=float, default=math.inf, help="at most, on each stack")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lease", type=float, default=4, help="seconds; Feedline's default is 15")
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    parser.add_argument("--only", nargs="+", metavar="FAULT")
    options = parser.parse_args()
    databases = [options.database] if options.database else ["sqlite", "postgresql"]
    kept = [long_run(database, options) for database in databases]
    sys.exit(0 if all(kept) else 1)


main()
