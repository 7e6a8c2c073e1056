"""Files and mishaps that trip importers up, each through the API and a worker."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from app.datasets.models import Origin
from app.datasets.texts import prepare
from app.datasets.writer import write_pairs
from app.db import dialect
from tests.imports.files import H, counts, json_lines, numbered_csv, pair_count, texts

QP = [("q", "p")]
GOOD = '{"anchor":"q","positive":"p"}\n'
LATIN = H.encode() + b"caf\xe9,p"
WIDE = (H + "q,p").encode("utf-16")
OPEN_QUOTE = 'anchor\tpositive\nq1\t"open\nq2\tp2'
JUDGED = "query,passage,label\nq,p,1\nq,x,0"
SEVEN = json_lines(*({"anchor": f"q{n}", "positive": "p"} for n in range(1, 8)))


def read(name, content, pairs, rejects=(), **options):
    return pytest.param(content, options, pairs, list(rejects), id=name)


READ = [
    read("mark before a quote", b'\xef\xbb\xbf"anchor",positive\nq,p', QP),
    read("semicolons", "anchor;positive\nprice?;1,50", [("price?", "1,50")]),
    read("title", 'FAQ export\n\nAnchor , POSITIVE\nq, "a, b"', [("q", "a, b")]),
    read("cp1252", LATIN, [("café", "p")], encoding="cp1252"),
    read("utf-16", WIDE, QP),
    read("long text", H + "q," + "x" * 200_000, [("q", "x" * 200_000)]),
    read("line end in a cell", H + 'q,"a\r\nb"\n,p', [("q", "a\nb")], [(4, "empty_text")]),
    read("values stay text", H + "null,NA\n007,1.10", [("null", "NA"), ("007", "1.10")]),
    read("unquoted comma", H + "q,one, two", [], [(2, "too_many_cells")]),
    read("no quoting", OPEN_QUOTE, [("q1", '"open'), ("q2", "p2")], quoting="none"),
    read("columns in any order", "positive,id,anchor\np,1,q", QP),
    read("label", JUDGED, QP, [(3, "not_relevant")], label="label"),
    read("NUL", '{"anchor":"q","positive":"a\\u0000b"}\n' + GOOD, QP, [(1, "invalid_text")]),
    read(
        "cut emoji", '{"anchor":"q","positive":"cut \\ud83d"}\n' + GOOD, QP, [(1, "malformed_json")]
    ),
    read("line separator", '{"anchor":"q","positive":"a\u2028b"}', [("q", "a\u2028b")]),
    read(
        "cut line",
        SEVEN.replace('"q6", "positive": "p"}', '"q6", "posi'),
        [(f"q{n}", "p") for n in (1, 2, 3, 4, 5, 7)],
        [(6, "malformed_json")],
    ),
    read(
        "late negative",
        GOOD + '{"anchor":"r","positive":"p","negative":"n"}',
        [("q", "p"), ("r", "p", "n")],
    ),
    read("misnamed array", '[{"anchor":"q","positive":"p"}]', QP, filename="x.jsonl"),
    read(
        "lists",
        '{"query":"q","pos":["a","b"],"neg":["x","y"]}',
        [("q", "a", "x"), ("q", "a", "y"), ("q", "b", "x"), ("q", "b", "y")],
    ),
]

FAILING = {
    "cp1252": (LATIN, "invalid_encoding", 2),
    "late bad byte": (numbered_csv(89_999).encode() + b"caf\xe9,p", "invalid_encoding", 90_001),
    "utf-16 without its mark": (WIDE[2:], "invalid_encoding", 1),
    "open quote": (OPEN_QUOTE, "malformed_csv", 2),
    "label": (JUDGED, "mapping_required", None),
    "only a header": (H, "no_rows", None),
    "empty": ("", "no_rows", None),
}


@pytest.mark.parametrize(("content", "options", "pairs", "rejects"), READ)
def test_a_file_gives_its_pairs_and_rejects(api, content, options, pairs, rejects):
    job = api.succeeded(api.send_file(content, **options))
    assert texts(api.pairs()) == pairs
    assert [(reject["line"], reject["error"]) for reject in api.rejects(job)] == rejects
    assert job["counts"] == counts(created=len(pairs), rejected=len(rejects))


@pytest.mark.parametrize(("content", "error", "line"), FAILING.values(), ids=FAILING)
def test_a_bad_file_fails_and_writes_nothing(api, content, error, line):
    job = api.ended(api.send_file(content, tag="new"))
    assert (job["status"], job["error"]["error"]) == ("failed", error)
    assert next((one.get("line") for one in job["error"]["details"]), None) == line
    assert (api.pairs(), api.tags(), job["counts"]) == ([], {}, counts())


def test_a_column_that_is_left_out_is_named(api):
    job = api.succeeded(api.send_file("positive,id,anchor\np,1,q"))
    assert job["result"]["ignored_columns"] == ["id"]


@pytest.mark.parametrize("route", ["imports", "uploads"])
def test_a_body_that_is_cut_off_leaves_nothing(api, stack, route):
    path = f"{api.dataset if route == 'imports' else api.dataset.partition('/datasets')[0]}/{route}"
    files = set(stack.runtime.storage.folder.glob("*/*"))
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.key}\r\n"
    with socket.create_connection(("127.0.0.1", stack.port)) as connection:
        connection.sendall(f"{head}Content-Length: 9999\r\n\r\n{H}q,p\n".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert api.everything(path) == []
    assert set(stack.runtime.storage.folder.glob("*/*")) <= files


def test_the_same_file_twice_at_once_gives_each_pair_once(api):
    dataset, content = api.dataset, numbered_csv(10_000)
    with ThreadPoolExecutor(2) as threads:
        jobs = list(threads.map(lambda _: api.succeeded(api.send_file(content, dataset)), "12"))
    assert sum(job["counts"]["created"] for job in jobs) == pair_count(api) == 10_000
    assert sum(job["counts"]["duplicates"] for job in jobs) == 10_000


def test_a_small_import_is_no_more_work_in_a_large_dataset(api, stack):
    """Work is counted by the database, where a clock would be at the machine's mercy."""
    api.succeeded(api.send_file(numbered_csv(40_000), tag="old"))
    tags = (api.tags()["old"]["id"],)
    rows = [(prepare(f"new {n}", "p", None, 99), tags, None) for n in range(1000)]
    work = []
    for dataset in (api.new_dataset("empty"), api.dataset):
        with stack.db.write() as session:
            so_far = _work_counter(session)
            before = so_far()
            write_pairs(session, int(dataset.rpartition("/")[2]), rows, Origin.IMPORT, 1)
            work.append(so_far() - before)
    assert 0 < work[1] <= 1.5 * work[0]


def _work_counter(session):
    if dialect.is_sqlite(session):
        steps = []
        driver = session.connection().connection.driver_connection
        driver.set_progress_handler(lambda: steps.append(None), 100)
        return steps.__len__
    touched = """
        SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_inserted(oid))
        FROM pg_class WHERE relname LIKE '%pairs%'
    """
    return lambda: int(session.scalar(text(touched)))
