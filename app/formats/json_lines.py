"""One line of JSON Lines, as imports and batches both read it."""

from typing import Any

import orjson

from app.formats.errors import MalformedJson, TooDeep
from app.formats.nesting import nests_deeper


def line_document(line: str, max_depth: int) -> bytes:
    """Bytes that are safe to give to a parser."""
    # Joined files bring their byte-order marks along.
    document = line.lstrip("\ufeff").encode(errors="surrogatepass")
    if nests_deeper(document, max_depth):
        raise TooDeep.at("The line", max_depth)
    return document


def load_line(document: bytes) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError as error:
        raise MalformedJson(
            f"The line is not valid JSON: {error.msg}, at character {error.pos + 1:,}. "
            "Each line must hold one whole object."
        ) from None
