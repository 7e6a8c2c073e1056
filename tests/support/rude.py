"""What a huge or greedy client sends. Each is within the default limits, or just past one."""

import gzip
import json

from tests.support.feedback import BATCHES, as_lines, item

MIB = 1 << 20
LARGEST_TEXT = 262_144
SPANS = "/api/v1/spans"


def small_objects(count):
    return b"[" + b",".join([b'{"a":1}'] * count) + b"]"


def span_of(payload):
    return b'{"kind": "other", "input": ' + payload + b"}"


def unknown_fields(count):
    return b"{" + b",".join(b'"%x":0' % number for number in range(count)) + b"}"


def bad_lines(count=9_000_000):
    """About 17 KB."""
    return gzip.compress(b"x\n" * count)


def largest_pairs(count):
    """JSON Lines in which each text is as long as it may be, in letters of three bytes."""
    for number in range(count):
        texts = {role: f"{number} {role} ".ljust(LARGEST_TEXT, "字") for role in ROLES}
        yield json.dumps(texts, ensure_ascii=False).encode() + b"\n"


ROLES = ("anchor", "positive", "negative")


def ratings(count, name="s"):
    return as_lines(item(3, span_id=f"{name}{n}", identity_id="x" * 40) for n in range(count))


def huge_requests():
    """The path and body of each, by name."""
    return {
        "a span of 99,000 small objects": (SPANS, span_of(small_objects(99_000))),
        "a span of 1,190,000 numbers": (SPANS, span_of(b"[" + b"0.123456789," * 1_190_000 + b"0]")),
        "a span of 15 MB of small objects": (SPANS, span_of(small_objects(1_900_000))),
        "a span of one 15 MB text": (SPANS, span_of(b'"' + b"a" * 15_000_000 + b'"')),
        "a span of 199,000 unknown fields": (SPANS, unknown_fields(199_000)),
        "a list of 590,000 bad items": (BATCHES, small_objects(590_000)),
        "a list of 15 MB of bad items": (BATCHES, small_objects(1_900_000)),
        "a line of 590,000 small objects": (BATCHES, b"{}\n" + span_of(small_objects(590_000))),
        "a line of 99,000 small objects": (BATCHES, b"{}\n" + span_of(small_objects(99_000))),
        "a gzip of 9,000,000 bad lines": (BATCHES, bad_lines()),
    }
