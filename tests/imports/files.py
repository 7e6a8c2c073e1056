"""Files in each format, and what the reading path makes of them."""

import csv
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.datasets.metadata import unpack_metadata
from app.imports.options import ReadOptions
from app.imports.reading import Reading
from app.jobs.rejects import Reject
from tests.support.api import ok

H = "anchor,positive\n"


class _AsStored(io.BytesIO):
    """A real file fails with an `OSError` where `BytesIO` has a `ValueError`."""

    def seek(self, offset, whence=0):
        if offset + (0, self.tell(), len(self.getvalue()))[whence] < 0:
            raise OSError("cannot seek before the start of a file")
        return super().seek(offset, whence)


class Read:
    def __init__(self, content, limits=None, **options):
        content = content.encode() if isinstance(content, str) else content
        reading = Reading(_AsStored(content), ReadOptions(**options), Limits(**limits or {}))
        rows = list(reading.rows())
        kept = [row for row in rows if not isinstance(row, Reject)]
        self.rejects = [row for row in rows if isinstance(row, Reject)]
        self.errors = [(reject.line, reject.error) for reject in self.rejects]
        self.pairs = [tuple(text.decode() for text in row[1][1:] if text) for row in kept]
        self.lines = [row[0] for row in kept]
        self.tags = [row[2] for row in kept]
        self.metadata = [unpack_metadata(row[3]) for row in kept]
        self.layout = reading.layout()
        self.fraction = reading.fraction()


def refusal(content, limits=None, **options):
    with pytest.raises(FeedlineError) as raised:
        Read(content, limits, **options)
    return raised.value


def csv_file(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parquet_file(table, **how):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(table), file, **how)
    return file.getvalue()


def xlsx_file(**sheets):
    """Each sheet is a list of rows, or a dictionary of cells by address."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, content in sheets.items():
        sheet = workbook.create_sheet(name)
        if isinstance(content, dict):
            for address, value in content.items():
                sheet[address] = value
        else:
            for row in content:
                sheet.append(row)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def numbered_csv(count, start=0):
    return H + "".join(f"q{n},p{n}\n" for n in range(start, start + count))


def counts(created=0, duplicates=0, rejected=0, tagged=0):
    outcomes = {"created": created, "duplicates": duplicates, "rejected": rejected}
    return {"rows": sum(outcomes.values()), **outcomes, "tagged": tagged}


def texts(pairs):
    roles = ("anchor", "positive", "negative")
    return [tuple(pair[role] for role in roles if pair[role]) for pair in pairs]


def pair_count(api, **filters):
    return ok(api.get(f"{api.dataset}/examples", params=filters))["total_count"]
