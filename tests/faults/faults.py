"""The faults. Each is done from outside: by signals, limits, sockets and the servers' commands."""

import gzip
import resource
import signal
import time
from contextlib import contextmanager, suppress

import psutil
import redis

from tests.faults.cluster import signal_all
from tests.faults.late_writes import late_writes
from tests.faults.patience import patiently
from tests.support.stack import is_alive

EVERYWHERE, WITH_SERVERS = [], []


def fault(kinds):
    return lambda function: kinds.append(function) or function


@fault(EVERYWHERE)
def kill_worker_child(run):
    victim = run.victim()
    signal_all([victim.child], "kill")
    run.await_resumption(victim.job)


@fault(EVERYWHERE)
def kill_worker_pool(run):
    """The idle children too, which are waiting on whatever the pool shares."""
    victim = run.victim()
    signal_all(victim.pool, "kill")
    run.await_resumption(victim.job)


@fault(EVERYWHERE)
def kill_worker(run):
    victim = run.victim()
    if run.cluster.embedded:
        signal_all([victim.worker, *victim.pool], "kill")
    else:
        run.cluster.kill(victim.host)
    run.await_resumption(victim.job)


@fault(EVERYWHERE)
def kill_worker_parent(run):
    """Its children live on as orphans, in the middle of their jobs."""
    victim = run.victim()
    orphans = victim.pool
    signal_all([victim.worker], "kill")
    try:
        patiently(lambda: not any(map(is_alive, orphans)))
    finally:
        signal_all(orphans, "kill")


@fault(EVERYWHERE)
def kill_api(run):
    run.victim()
    host = run.chance.choice(run.cluster.api_hosts())
    if run.cluster.embedded:
        signal_all(patiently(lambda: run.cluster.gunicorn_of(host), ignoring=StopIteration), "kill")
    else:
        run.cluster.kill(host)


@fault(EVERYWHERE)
def kill_everything(run):
    run.victim()
    run.cluster.kill(*run.cluster.hosts)
    if not run.cluster.embedded:
        run.cluster.redis.stop(signal.SIGKILL)
        _restart_postgres(run, signal.SIGQUIT)
        run.cluster.redis.start()


@fault(EVERYWHERE)
def freeze_worker(run):
    """Past its lease. It wakes while the next attempt is at work, and believes the job its own."""
    victim = run.victim()
    frozen = [victim.child] if run.cluster.embedded else [victim.worker, *victim.pool]
    signal_all(frozen, "suspend")
    try:
        patiently(lambda: run.has_moved_on(victim.job))
        if not run.cluster.embedded:  # where the frozen one is killed, and never wakes
            run.late_writes += late_writes(run.cluster, victim.job, frozen)
    finally:
        signal_all(frozen, "resume")


@fault(EVERYWHERE)
def fill_disk(run):
    run.victim()
    with _no_room(run.cluster.stack.family):
        time.sleep(run.chance.uniform(0.5, 2))


@fault(EVERYWHERE)
def hang_up_mid_upload(run):
    """What arrives is a sound file, so only the missing rest can tell that it is not whole."""
    sent = b"anchor,positive\n" + b"".join(b"cut %d,p\n" % n for n in range(150_000))
    for framing in (
        b"Content-Length: %d\r\n\r\n%s" % (len(sent) * 2, sent),
        b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(sent), sent),
    ):
        head = f"POST {run.clients.spare}/imports HTTP/1.1\r\nHost: feedline\r\n"
        head += f"Authorization: Bearer {run.clients.api.key}\r\n"
        with run.cluster.connect(run.chance.choice(run.cluster.urls)) as connection:
            connection.sendall(head.encode() + framing)


@fault(EVERYWHERE)
def kill_every_attempt(run):
    """As the kernel would, if the job needed more memory than there is."""
    slow = gzip.compress(b"anchor,positive\n" + b"doomed,p\n" * 3_000_000, 1)
    job_id = run.clients.send("POST", f"{run.clients.spare}/imports", content=slow)["id"]
    run.clients.ledger.counts[job_id] = {}
    run.clients.ledger.doomed.add(job_id)

    def has_failed():
        signal_all([child for job, child in run.cluster.running() if job.id == job_id], "kill")
        return run.cluster.job(job_id).error

    assert "worker died" in patiently(has_failed)["message"]


@fault(WITH_SERVERS)
def stop_redis(run):
    run.victim()
    run.cluster.redis.stop(signal.SIGKILL)
    run.submit_without_redis()
    run.cluster.redis.start()


@fault(WITH_SERVERS)
def freeze_redis(run):
    run.victim()
    run.cluster.redis.process.send_signal(signal.SIGSTOP)
    try:
        run.submit_without_redis()
    finally:
        run.cluster.redis.process.send_signal(signal.SIGCONT)


@fault(WITH_SERVERS)
def restart_redis(run):
    run.victim()
    run.cluster.redis.stop()
    run.cluster.redis.start()


@fault(WITH_SERVERS)
def flush_redis(run):
    run.clients.import_wanted.set()
    with _redis(run) as client:
        for _ in range(200):
            client.flushall()
            time.sleep(0.005)


@fault(WITH_SERVERS)
def deliver_twice(run):
    run.clients.import_wanted.set()
    seen = set()
    with _redis(run) as client, client.monitor() as monitor:
        while len(seen) < 20:
            verb, _, rest = monitor.next_command()["command"].partition(" ")
            if verb == "LPUSH" and rest not in seen:
                seen.add(rest)
                client.lpush(*rest.split(" ", 1))


@fault(WITH_SERVERS)
def restart_postgres(run):
    """In good order, or as after a crash."""
    run.victim()
    _restart_postgres(run, run.chance.choice([signal.SIGINT, signal.SIGQUIT]))


def _restart_postgres(run, by):
    run.cluster.postgres.stop(by)
    run.cluster.stack.db.close()
    time.sleep(run.chance.uniform(0, 1))
    run.cluster.postgres.start()


def _redis(run):
    return redis.Redis("127.0.0.1", run.cluster.redis.port, socket_timeout=60, protocol=2)


@contextmanager
def _no_room(processes):
    """No file of theirs can be written past its first bytes: database, upload, spool or log."""

    def limit(size):
        for process in processes():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(1024)
    try:
        yield
    finally:
        for _ in range(2):  # one may have been forked during the first round
            limit(resource.RLIM_INFINITY)
