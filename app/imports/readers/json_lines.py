"""JSON Lines. A broken line costs only itself."""

from app.formats.errors import MalformedJson, TooDeep
from app.formats.json_lines import line_document, load_line
from app.imports.options import ReadOptions
from app.imports.readers.objects import Values, as_records
from app.imports.readers.records import Records
from app.imports.readers.text import EmptyLines, Text
from app.jobs.rejects import Reject


def read(text: Text, options: ReadOptions) -> Records:
    return as_records("jsonl", _values(text), text)


def _values(text: Text) -> Values:
    max_depth, empty = text.limits.max_json_depth, EmptyLines()
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            empty.skip(number)
            continue
        try:
            yield number, load_line(line_document(line, max_depth))
        except (MalformedJson, TooDeep) as error:
            yield Reject.of(number, error, line.rstrip())
