"""An audit: sketch every pair, check the sketches, and tag what was found."""

from app.audits.service import AUDIT_JOB
from app.jobs import claims
from app.jobs.run import Interrupted, JobRun
from tasks.registry import handles


@handles(AUDIT_JOB)
def audit(run: JobRun) -> None:
    # Loading NumPy here keeps it out of the start of every worker.
    from app.audits import checks, reading, reporting, tagging

    try:
        with run.step() as step:  # with no room for the tags, fail before the long part
            tagging.ensure_audit_tags(step.session, run.dataset_id)
        sketches = reading.read_sketches(run)
        found = checks.run_checks(run, sketches)
        no_room = tagging.apply_tags(run, sketches, found)
    except Interrupted:
        with run.runtime.db.write() as session:
            # A retry may come long after a cancel, when the sketches are out of date.
            if any(job.cancel_requested_at for job in claims.lock_held(session, [run.job])):
                reading.discard_parts(session, run)
        raise
    with run.step() as step:
        reading.discard_parts(step.session, run)
        tag_ids = tagging.ensure_audit_tags(step.session, run.dataset_id)
        result = reporting.summarise(sketches, found, tag_ids, no_room)
        step.progress("tagging", result.pairs, result.pairs, 1)
        step.finish(result.model_dump(mode="json"))
