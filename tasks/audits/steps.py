"""The steps of an audit, in order."""

import time
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, insert, select

from app.audits import checks, findings, minhash
from app.audits.checks import FoundRows
from app.audits.findings import Seen
from app.audits.minhash import BANDS, SKETCH, Links, Rows, Sketches
from app.audits.models import AuditPart
from app.audits.schemas import AuditTag
from app.audits.service import record_coverage
from app.audits.similarity import PairWording, Wording, near_duplicates
from app.datasets.counts import counts_of
from app.datasets.models import Facet, Pair
from app.datasets.suppliers import last_supplied
from app.db.batching import rows_per_batch, split_by_size
from app.db.dialect import among
from app.jobs.run import JobRun

PAGE_ROWS = 1000
LINKS_AT_ONCE = 1000
PART_SECONDS = 0.5
CHARS_AT_ONCE = 500_000  # split into words, a character can take 80 bytes
STEP_ROWS = 2000

_SHARES = {  # of the progress bar
    "reading": (0.0, 0.8),
    "matching": (0.8, 0.85),
    "comparing": (0.85, 0.95),
    "tagging": (0.95, 1.0),
}


def make_tags(run: JobRun) -> None:
    """If the project has no room for them, fail before the long part."""
    with run.step() as step:
        findings.ensure_audit_tags(step.session, run.dataset_id)


def read_sketches(run: JobRun) -> Sketches:
    """Each part commits as a step, so a new attempt goes on from the last one."""
    with run.runtime.db.read() as session:
        stored = select(func.max(AuditPart.last_pair_id), func.sum(AuditPart.pair_count))
        last_id, count = session.execute(stored.filter_by(**_of_job(run))).one()
        [origins] = counts_of(session, Facet.ORIGIN, [run.dataset_id]).values()
        pairs = select(Pair).filter_by(dataset_id=run.dataset_id)
        fit = rows_per_batch(session, pairs, (Pair.anchor, Pair.positive, Pair.negative))
    last_id, done = last_id or 0, int(count or 0)
    while len(part := _sketch_after(run, last_id, min(PAGE_ROWS, fit))):
        last_id, done = int(part["id"][-1]), done + len(part)
        row = {"last_pair_id": last_id, "pair_count": len(part), "sketches": part.tobytes()}
        with run.step(run.checkpoint + 1) as step:
            step.session.connection().execute(insert(AuditPart), row | _of_job(run))
            step.count(pairs=done - step.job.counts["pairs"])
            step.progress(*_progress("reading", done, max(done, sum(origins.values()))))
    return _load_sketches(run, done)


def check(run: JobRun, sketches: Sketches) -> dict[AuditTag, FoundRows]:
    false_negatives = checks.false_negatives(sketches)
    echoes = checks.anchors_equal_to_positives(sketches)
    faulty = np.union1d(false_negatives.rows, echoes.rows)
    candidates = minhash.candidates(
        sketches, lambda band: run.report(*_progress("matching", band, BANDS))
    )
    compare, rank = partial(_compare, run, sketches), partial(_rank, run, sketches, faulty)
    return {
        AuditTag.NEAR_DUPLICATE: checks.near_duplicates(candidates, compare, rank),
        AuditTag.FALSE_NEGATIVE: false_negatives,
        AuditTag.ANCHOR_EQUALS_POSITIVE: echoes,
    }


def record_findings(run: JobRun, sketches: Sketches, found: dict[AuditTag, FoundRows]) -> None:
    """It visits the pairs that have a finding now, and those that had one."""
    with run.step() as step:
        tag_ids = findings.ensure_audit_tags(step.session, run.dataset_id)
    with run.runtime.db.read() as session:
        earlier = findings.flagged_ids(session, run.dataset_id, list(tag_ids.values()))
    is_due = np.isin(sketches["id"], earlier)
    for rows, _ in found.values():
        is_due[rows] = True
    due = np.flatnonzero(is_due)
    for start in range(0, len(due), STEP_ROWS):
        verdicts = _verdicts(sketches, found, due[start : start + STEP_ROWS])
        with run.step(run.checkpoint + 1) as step:
            changes = findings.record(step.session, run.dataset_id, verdicts)
            step.count(
                tagged=sum(not set(new) <= set(old) for _, old, new in changes),
                cleared=sum(not set(old) <= set(new) for _, old, new in changes),
            )
            step.progress(*_progress("tagging", start + len(verdicts), len(due)))


def finish(run: JobRun, sketches: Sketches) -> None:
    lengths, edited = checks.length_histogram(sketches), sketches["digest"][sketches["edited"]]
    with run.step() as step:
        result = findings.summarise(step.session, run.dataset_id, len(sketches), lengths)
        last_id = int(sketches["id"].max(initial=0))
        record_coverage(step.session, run.dataset_id, last_id, edited.tolist())
        step.progress("tagging", result.pairs, result.pairs, 1)
        step.finish(result.model_dump(mode="json"))


def _sketch_after(run: JobRun, last_id: int, page_rows: int) -> Sketches:
    fields = select(Pair.id, Pair.key, Pair.edited, Pair.anchor, Pair.positive, Pair.negative)
    page = fields.filter_by(dataset_id=run.dataset_id).order_by(Pair.id).limit(page_rows)
    pages, deadline = [np.zeros(0, SKETCH)], time.monotonic() + PART_SECONDS
    with run.runtime.db.read() as session:
        while pairs := session.connection().execute(page.where(Pair.id > last_id)).all():
            pages.append(minhash.sketch(pairs))
            last_id = pairs[-1].id
            if time.monotonic() > deadline:
                break
    return np.concatenate(pages)


def _load_sketches(run: JobRun, count: int) -> Sketches:
    """A part at a time, so that the sketches are never in memory twice."""
    sketches, done, last_id = np.zeros(count, SKETCH), 0, 0
    parts = select(AuditPart.sketches).filter_by(**_of_job(run))
    first = parts.order_by(AuditPart.last_pair_id).limit(1)
    while done < count:
        with run.runtime.db.read() as session:
            stored = session.scalars(first.where(AuditPart.last_pair_id > last_id)).one()
        part = np.frombuffer(stored, SKETCH)
        sketches[done : done + len(part)] = part
        done, last_id = done + len(part), int(part["id"][-1])
        run.report(*_progress("reading", count, count))
    return sketches


def _compare(run: JobRun, sketches: Sketches, links: Links) -> NDArray[np.bool_]:
    """Whether the pairs of each link are near duplicates. One that is gone is near none."""
    is_near = np.zeros(links.shape[1], bool)
    fields = select(Pair.id, Pair.anchor, Pair.positive, Pair.negative)
    fields = fields.filter_by(dataset_id=run.dataset_id)
    for start in range(0, len(is_near), LINKS_AT_ONCE):
        page = links[:, start : start + LINKS_AT_ONCE]
        chars = sketches["lengths"][page].sum(axis=(0, 2)).tolist()
        for some in split_by_size(chars, CHARS_AT_ONCE):
            ones, others = sketches["id"][page[:, some]].tolist()
            with run.runtime.db.read() as session:
                these = fields.where(among(session, Pair.id, sorted({*ones, *others})))
                texts = {
                    pair_id: PairWording(Wording(anchor), positive, negative)
                    for pair_id, anchor, positive, negative in session.connection().execute(these)
                }
            is_near[start:][some] = [
                one in texts and other in texts and near_duplicates(texts[one], texts[other])
                for one, other in zip(ones, others, strict=True)
            ]
            run.report(*_progress("comparing", start, len(is_near)))
    return is_near


def _rank(run: JobRun, sketches: Sketches, faulty: Rows, rows: Rows) -> Rows:
    """Worst first. The best has no other finding, was edited, and was supplied last."""
    ids, supplied = sketches["id"][rows], []
    for start in range(0, len(ids), STEP_ROWS):
        some = ids[start : start + STEP_ROWS].tolist()
        with run.runtime.db.read() as session:
            times = last_supplied(session, run.dataset_id, some)
        supplied += [times.get(pair_id, 0) for pair_id in some]
        run.report(*_progress("comparing", len(ids), len(ids)))
    return rows[
        np.lexsort((ids, np.array(supplied), sketches["edited"][rows], ~np.isin(rows, faulty)))
    ]


def _verdicts(
    sketches: Sketches, found: dict[AuditTag, FoundRows], rows: Rows
) -> dict[Seen, dict[AuditTag, Seen | None]]:
    def seen(some: Rows) -> list[Seen]:
        return list(map(Seen._make, sketches[["id", "digest"]][some].tolist()))

    verdicts: dict[Seen, dict[AuditTag, Seen | None]] = {pair: {} for pair in seen(rows)}
    for tag, (flagged, related) in found.items():
        here = (rows[0] <= flagged) & (flagged <= rows[-1])
        pairs = seen(flagged[here])
        others = [None] * len(pairs) if related is None else seen(related[here])
        for pair, other in zip(pairs, others, strict=True):
            verdicts[pair][tag] = other
    return verdicts


def _of_job(run: JobRun) -> dict[str, int]:
    return {"dataset_id": run.dataset_id, "job_id": run.job.id}


def _progress(phase: str, done: int, total: int) -> tuple[str, int, int, float]:
    start, end = _SHARES[phase]
    return phase, done, total, start + (end - start) * done / total
