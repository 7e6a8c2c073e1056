"""The least that loading a CSV file can cost: no check, no dedupe, no tag, no HTTP, one commit."""

import csv
import sqlite3
import tempfile
from contextlib import closing

import psycopg

from benchmarks.harness import timed

_TEXTS = "anchor text, positive text, negative text"


def load(bench, path):
    """The time to load `path` into a table that has only a primary key."""
    return (_copy if bench.postgres else _executemany)(bench, path)


def _executemany(bench, path):
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as folder,
        closing(sqlite3.connect(f"{folder}/floor.db")) as db,
    ):
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"CREATE TABLE pairs (id integer PRIMARY KEY, {_TEXTS})")
        with timed() as timing, path.open(encoding="utf-8", newline="") as file, db:
            rows = csv.reader(file)
            next(rows)
            db.executemany("INSERT INTO pairs VALUES (NULL, ?, ?, ?)", rows)
    return timing


def _copy(bench, path):
    url = bench.postgres.new_database()
    load = "COPY pairs (anchor, positive, negative) FROM STDIN (FORMAT csv, HEADER)"
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(f"CREATE TABLE pairs (id bigserial PRIMARY KEY, {_TEXTS})")
        with timed() as timing, path.open("rb") as file, db.cursor().copy(load) as copy:
            while piece := file.read(1 << 20):
                copy.write(piece)
    bench.postgres.drop_database(url)
    return timing
