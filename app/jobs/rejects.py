"""A row that a job left out, and why; and the downloads of all such rows."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, final

from sqlalchemy import func, select

from app.core.errors import FeedlineError
from app.core.settings import MIB
from app.db.batching import split_by_size
from app.db.engine import Database
from app.formats.spreadsheets import spreadsheet_csv
from app.http.capacity import free_room, make_room
from app.jobs.models import Job, StoredReject

EXCERPT_CHARS = 200
MESSAGE_CHARS = 1000
REJECTS_PER_READ = 5000


@final
class Reject(NamedTuple):
    line: int
    error: str
    message: str
    excerpt: str
    record: str = ""  # all of it, as a line of JSON Lines; empty if there is nothing to mend
    advice: str = ""  # the error's `cause` and `fixes` as JSON, if it has fixes

    @classmethod
    def of(cls, line: int, error: FeedlineError, excerpt: str, record: str = "") -> Self:
        advice = {name: error.body()[name] for name in ("cause", "fixes") if error.fixes}
        return cls(
            line,
            error.code,
            _storable(_cut(error.message, MESSAGE_CHARS)),
            _storable(_cut(excerpt, EXCERPT_CHARS)),
            _storable(record),
            json.dumps(advice) if advice else "",
        )


def advice_of(stored: str) -> dict[str, Any]:
    return dict(json.loads(stored or "{}"))


def _cut(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def _storable(text: str) -> str:
    """What made a row bad, such as a NUL or a lone surrogate, must not make its reject bad too."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def as_csv(db: Database, job: Job) -> Iterator[bytes]:
    """A report for a spreadsheet, in which an excerpt that was cut is the whole record."""
    rows = (
        (*one[:3], _spelled_out(one.record) if one.record and "…" in one.excerpt else one.excerpt)
        for part in read_rejects(db, job)
        for one in part
    )
    return spreadsheet_csv(Reject._fields[:4], rows)


def as_json_lines(db: Database, job: Job) -> Iterator[bytes]:
    """The rejected records, to mend and send again."""
    for part in read_rejects(db, job):
        yield "".join(f"{one.record}\n" for one in part if one.record).encode()


def _spelled_out(record: str) -> str:
    """A table's row as its cells. Any other record stays JSON."""
    try:
        fields = json.loads(record)
    except (ValueError, RecursionError):
        return record
    cells = list(fields.values()) if isinstance(fields, dict) else fields
    is_row = isinstance(cells, list) and all(isinstance(cell, str) for cell in cells)
    return _storable(" | ".join(filter(None, cells))) if is_row else record


def read_rejects(db: Database, job: Job) -> Iterator[Sequence[Reject]]:
    """A part at a time, since one record can be as large as a request."""
    of_job = select().where(StoredReject.job_id == job.id).order_by(StoredReject.position)
    fields = [getattr(StoredReject, name) for name in Reject._fields]
    for start in range(0, job.reject_count, REJECTS_PER_READ):
        ahead = of_job.where(StoredReject.position >= start).limit(REJECTS_PER_READ)
        with db.read() as session:
            sizes = session.scalars(ahead.add_columns(func.length(StoredReject.record))).all()
        for part in split_by_size(sizes, MIB):
            make_room(sum(sizes[part]))
            rows = of_job.where(StoredReject.position >= start + part.start)
            with db.read() as session:
                found = session.execute(rows.add_columns(*fields).limit(len(sizes[part]))).all()
            yield list(map(Reject._make, found))
            free_room()
