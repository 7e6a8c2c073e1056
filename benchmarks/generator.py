"""Seeded pairs, and files of them."""

import csv
import random
from functools import cache
from itertools import accumulate

import orjson

COLUMNS = ("anchor", "positive", "negative")

_SYLLABLES = [
    c + v for c in ["", *"bcdfglmnprstv", "ch", "tr"] for v in [*"aeiou", "an", "er", "os"]
]
_ACCENTED = ["ção", "é", "ñá", "ü", "ê"]
_CHARS_IN_POOL = 8_000_000


def pairs(count, *, seed=1, passage_chars=350, cjk=False, duplicates=0.0, rejects=0.0):
    """Anchor, positive and negative; every other negative is empty.

    `duplicates` and `rejects` are the shares of rows that repeat the one before, or have no anchor.
    """
    rng, pool = random.Random(seed), _pool(cjk)

    def text(chars):
        start = rng.randrange(len(pool) - chars)
        return pool[start : start + chars].strip().ljust(chars, ".")

    row = None
    for number in range(count):
        if not (row and rng.random() < duplicates):
            anchor = "" if rng.random() < rejects else f"{text(50)} {seed:02x}{number:07x}"
            row = anchor, text(passage_chars), text(passage_chars) if number % 2 else ""
        yield row


def write_csv(path, rows, columns=COLUMNS):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(rows)
    return path


def write_jsonl(path, rows, columns=COLUMNS):
    with path.open("wb") as file:
        for row in rows:
            record = {name: cell or None for name, cell in zip(columns, row, strict=True)}
            file.write(orjson.dumps(record) + b"\n")
    return path


@cache
def _pool(cjk):
    """Running text over 30,000 words, whose frequencies fall off as a language's do."""
    rng = random.Random(0)

    def word():
        if cjk:
            return "".join(chr(0x4E00 + rng.randrange(5000)) for _ in range(rng.randint(1, 3)))
        stem = "".join(rng.choices(_SYLLABLES, k=rng.randint(1, 4)))
        stem += rng.choice(_ACCENTED) if rng.random() < 0.05 else ""
        return stem + rng.choice([" "] * 14 + [", ", ". "])

    words = [word() for _ in range(30_000)]
    weights = list(accumulate(1 / (rank + 10) for rank in range(len(words))))
    return "".join(rng.choices(words, cum_weights=weights, k=_CHARS_IN_POOL // 7))
