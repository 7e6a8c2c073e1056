"""How much the database reads, which must not grow with the dataset. Nothing here is timed."""

from contextlib import contextmanager
from functools import partial
from itertools import count

from sqlalchemy import text

from app.accounts.service import ensure_owner
from app.core.settings import Limits
from app.datasets import bulk, listing, pairs, service, sources, tags
from app.datasets.metadata import pack_metadata
from app.datasets.models import Origin
from app.datasets.schemas import BulkChange, PairIn, PairQuery
from app.datasets.texts import prepare
from app.datasets.writer import write_pairs
from app.db import dialect
from app.db.migrations.schema import migrate
from app.imports.spool import RowChunk
from app.imports.syncing import SourceDiff
from app.searches.events import note_progress
from app.searches.promotion import promote
from app.searches.schemas import PromotionItem
from tests.support.curating import item

ROWS = 20_000
CHUNK = 2500
FEW = 40
SQLITE_STEPS_A_ROW = 10
READ_SO_FAR = text("""
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
""")


@contextmanager
def reads_little(session, name, found):
    """Notes the work in `found` if it read as much as a quarter of a dataset's rows."""
    if dialect.is_sqlite(session):
        driver, rows = session.connection().connection.driver_connection, count()
        driver.set_progress_handler(lambda: next(rows) < 0, SQLITE_STEPS_A_ROW)
        so_far = partial(next, rows)
    else:
        so_far = partial(session.scalar, READ_SO_FAR)
    before = so_far()
    yield
    if (read := so_far() - before) > ROWS / 4:
        found[name] = int(read)


def promote_many(session, dataset, numbers, marks, **more):
    items = [PromotionItem(**item(f"e{n}", marks, query=f"q{n}", **more)) for n in numbers]
    return [outcome.example_ids for outcome in promote(session, dataset, items, Limits())]


def fill(db, project_id, name):
    """A large import with a rare tag spread through it, then a small one and promotions."""
    with db.write() as session:
        dataset = service.create_dataset(session, project_id, name)
        common, rare = tags.ensure_tags(session, project_id, [f"{name} a", f"{name} b"]).values()
        rows = [
            (prepare(f"a{n}", "p", None, 100), (common,) if n % 500 else (common, rare), None)
            for n in range(ROWS + FEW)
        ]
        for start in range(0, ROWS, CHUNK):
            write_pairs(
                session, dataset.id, rows[start : start + CHUNK], Origin.IMPORT, 2 * dataset.id
            )
        last = write_pairs(session, dataset.id, rows[ROWS:], Origin.IMPORT, 2 * dataset.id + 1)
        promote_many(session, dataset, range(ROWS // 3), "+-")
        note_progress(session, ROWS // 3, ROWS // 3)
    return dataset, common, rare, min(last.created.values()) - 2 * FEW


def heavy_work(db, dataset, common, rare, late):
    found = {}
    filters = [
        {},
        {"tag_id": common},
        {"tag_id": rare},
        {"event_id": "e7"},
        {"ids": [late, late + 1]},
    ]
    filters += [{"origin": origin} for origin in Origin]
    filters += [{"import_id": 2 * dataset.id}, {"import_id": 2 * dataset.id + 1}]
    for wanted in [*filters, {"tag_id": rare, "origin": "import"}, {"tag_id": rare, "q": "a"}]:
        for cursor in (None, str(late)):
            with db.snapshot() as session, reads_little(session, f"{wanted} {cursor}", found):
                listing.list_pairs(session, dataset.id, PairQuery(**wanted, cursor=cursor))
    for wanted in filters:
        change = BulkChange(filter=wanted, all=True, action="remove_tags", tag_ids=[rare])
        with db.write() as session, reads_little(session, f"bulk {wanted}", found):
            ids = bulk.matching_ids(session, dataset.id, change, late, late + FEW)
            bulk.apply(session, dataset, change, list(ids))
    with db.write() as session:
        with reads_little(session, "save", found):
            pair, _ = pairs.save_pair(session, dataset, PairIn(anchor="a", positive="p"), Limits())
            pairs.delete_pair(session, dataset.id, pair.id, None)
        with reads_little(session, "correct", found):
            promote_many(session, dataset, range(3), "-+", expected_revision=1)
    return found


def test_a_page_or_a_small_change_reads_few_rows_whatever_the_planner_knows(new_stack):
    db = new_stack().db
    migrate(db)
    with db.write() as session:
        service.ensure_project(session, ensure_owner(session, "me").id, "default")
    assert heavy_work(db, *fill(db, 1, "first")) == {}
    with db.write() as session:
        if not dialect.is_sqlite(session):
            session.execute(text("ANALYZE"))  # as it does by itself, knowing only the first
    assert heavy_work(db, *fill(db, 1, "second")) == {}


def test_a_sync_does_not_read_a_pairs_other_rows_for_each_chunk(new_stack):
    """As in a log that gives one pair again and again, each time with an id of its own."""
    db, texts = new_stack().db, prepare("q", "a", None, 100)
    migrate(db)
    with db.write() as session:
        service.ensure_project(session, ensure_owner(session, "me").id, "default")
        dataset_id = service.create_dataset(session, 1, "log").id
        tag_ids = tags.ensure_tags(session, 1, ["x"])
    for ids in (range(ROWS), range(ROWS, ROWS + FEW)):
        chunk = RowChunk(1, [(n, texts, ("x",), pack_metadata({"id": n})) for n in ids], [], [])
        with db.write() as session:
            source = sources.begin_sync(session, dataset_id, "log", 1)
        diff, found = SourceDiff(dataset_id, "log", source), {}
        list(diff.load(db))
        diff.see(chunk)
        with db.write() as session, reads_little(session, "chunk", found):
            changes = diff.changes(session, chunk, tag_ids)
            written = write_pairs(
                session, dataset_id, changes.rows, Origin.IMPORT, 1, for_source=True
            )
            changes.record(session, source.id, written)
    assert found == {}
    with db.read() as session:
        assert len(sources.rows_of(session, source.id, [written.id_of(texts[0])])) == ROWS + FEW
        assert sources.get_source(session, dataset_id, "log").count == 1
