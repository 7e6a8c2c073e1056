"""Erasing a person.

Every stage can be repeated, and each finds its rows through what only a later one deletes: jobs
through events and traces, and events through traces. So a new attempt simply begins again.
Jobs go first, so that none can bring back what the later stages delete.
"""

from app.deletion.jobs import ERASURE_JOB
from app.jobs.run import JobRun
from tasks.erasure import finding, jobs, rows
from tasks.registry import handles

SURVEYED = 1  # the checkpoint from which the counts stand


@handles(ERASURE_JOB)
def erase(run: JobRun) -> None:
    params = ERASURE_JOB.params_of(run.job)
    scope = finding.find_scope(run)
    jobs.claim_sent_events(run, scope)
    finding.find_events(run, scope)  # those stored meanwhile, which could not be claimed
    touched = jobs.erase_from_jobs(run, scope)
    finding.find_events(run, scope)  # jobs that were running have stored more meanwhile
    finding.survey(run, scope, touched, SURVEYED)
    if not params.dry_run:
        rows.erase_searches(run, scope)
        rows.erase_feedback(run, scope)
    finding.name_versions(run)
    if not params.dry_run:
        rows.erase_remains(run)
    with run.step() as step:
        step.finish()
