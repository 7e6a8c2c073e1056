"""JSON Lines. A broken line costs only itself."""

from app.formats.json import MalformedJson, TooDeep, json_lines, line_document, load_line
from app.formats.text import TextFile
from app.imports.options import ReadOptions
from app.imports.readers.objects import Values, as_records
from app.imports.readers.records import Records
from app.jobs.rejects import Reject


def read(text: TextFile, options: ReadOptions) -> Records:
    return as_records("jsonl", _values(text), text)


def _values(text: TextFile) -> Values:
    for number, line in json_lines(text):
        try:
            yield number, load_line(line_document(number, line, text.limits))
        except (MalformedJson, TooDeep) as error:
            yield Reject.of(number, error, line.rstrip())
