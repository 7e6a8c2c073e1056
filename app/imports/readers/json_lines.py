"""JSON Lines. A broken line costs only itself."""

import orjson

from app.core.nesting import nests_deeper
from app.core.unreadable import MalformedJson, TooDeep
from app.imports.options import ReadOptions
from app.imports.readers.objects import Values, as_records
from app.imports.readers.records import Records
from app.imports.readers.text import Text
from app.jobs.reject import Reject


def read(text: Text, options: ReadOptions) -> Records:
    return as_records("jsonl", _values(text), text)


def _values(text: Text) -> Values:
    max_depth = text.limits.max_json_depth
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            continue
        # Joined files bring their byte-order marks along.
        document = line.lstrip("\ufeff").encode(errors="surrogatepass")
        if nests_deeper(document, max_depth):
            yield Reject.of(number, TooDeep.at("The line", max_depth), line)
            continue
        try:
            yield number, orjson.loads(document)
        except orjson.JSONDecodeError as error:
            broken = MalformedJson(
                f"The line is not valid JSON: {error.msg}, at character {error.pos + 1:,}. "
                "Each line must hold one whole object."
            )
            yield Reject.of(number, broken, line.rstrip())
