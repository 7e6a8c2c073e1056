import multiprocessing
import time

from app.core.runtime import Runtime
from app.core.settings import Settings
from app.jobs.models import Job
from workers.heartbeat import heartbeat


def hang(home):
    runtime = Runtime(Settings(home=home, database_url=None, lease_seconds=0.04))
    with heartbeat(runtime, [Job(id=1)], lambda: time.monotonic() - 301):
        time.sleep(60)


def test_a_stalled_job_ends_its_process_to_free_the_slot(tmp_path, capfd):
    child = multiprocessing.get_context("spawn").Process(target=hang, args=[tmp_path])
    child.start()
    child.join()
    assert child.exitcode == 1
    assert "job stalled" in "".join(capfd.readouterr())
