"""The limit on how deeply JSON may nest."""

import re
from itertools import accumulate

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_LEVEL_CHANGE = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def nests_deeper(document: bytes, limit: int) -> bool:
    """Tell from the bytes alone, so that no parser has to survive the document first."""
    if document.count(b"[") + document.count(b"{") <= limit:
        return False
    brackets = _STRING.sub(b"", document).translate(None, _NOT_BRACKETS)
    return any(map(limit.__lt__, accumulate(map(_LEVEL_CHANGE.__getitem__, brackets))))
