"""An audit: sketch every pair, check the sketches, and record and tag what was found."""

from app.audits.service import AUDIT_JOB
from app.jobs.run import JobRun
from tasks.registry import handles


@handles(AUDIT_JOB)
def audit(run: JobRun) -> None:
    from tasks.audits import steps  # it loads NumPy, which would slow the start of every worker

    steps.make_tags(run)
    sketches = steps.read_sketches(run)
    found = steps.check(run, sketches)
    steps.record_findings(run, sketches, found)
    steps.finish(run, sketches)
