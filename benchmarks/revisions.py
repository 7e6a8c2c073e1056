"""`python -m benchmarks.revisions FILE...`: an audit's recall on revisions planted in real pairs.

Each FILE is a `pairs` export. The edits are made without regard to what the audit can find.
"""

import json
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.audits.findings import NEAR, audit, findings
from tests.support.stack import Stack
from tests.versions.frozen import add

PLANTED = 300  # in each file
# A word, or two characters of a script that has no spaces.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}|[^\W\d\u0e00-\u0e7f\u3040-\u9fff]+")


def restyled(rng, anchor, positive):
    return rng.choice([str.lower, str.upper])(anchor.rstrip("?？ ")), positive.replace(" ", "  ", 2)


def mistyped(rng, anchor, positive):
    """In the longest word, a letter is dropped, doubled, swapped or replaced."""
    word = max(_WORD.findall(anchor), key=len, default="")
    if len(word) < 5:
        return None
    at = rng.randrange(1, len(word) - 1)
    here, following = word[at : at + 2]
    slips = [following, here * 2 + following, following + here, rng.choice(word[1:]) + following]
    return anchor.replace(word, word[:at] + rng.choice(slips) + word[at + 2 :], 1), positive


def reworded(rng, anchor, positive):
    """From one to three words of a long passage are replaced, added or dropped."""
    if len(_WORD.findall(positive)) < 20:
        return None
    for _ in range(rng.randint(1, 3)):
        place, other = rng.sample(list(_WORD.finditer(positive)), 2)
        middle = rng.choice([other[0], f"{other[0]} {place[0]}", ""])
        positive = positive[: place.start()] + middle + positive[place.end() :]
    return anchor, positive


def renumbered(rng, anchor, positive):
    if len(_WORD.findall(positive)) < 20:
        return None
    return anchor, re.sub(r"\d+", lambda number: str(int(number[0]) + 1), positive, count=2)


def extended(rng, anchor, positive):
    """A passage of 80 words or more gains a sentence of eight."""
    words = _WORD.findall(positive)
    return (anchor, f"{positive} {' '.join(rng.sample(words, 8))}.") if len(words) >= 80 else None


EDITS = [restyled, mistyped, reworded, renumbered, extended]


def measure(api, rows, rng):
    """How many revisions of each kind were planted, and how many found."""
    planted = {}
    for row in rng.sample(rows, len(rows)):
        edit = rng.choice(EDITS)
        if len(planted) < PLANTED and (revision := edit(rng, *row)) and revision not in rows:
            planted[revision] = edit.__name__
    add(api, rows)
    before = api.pairs()[-1]["id"]
    add(api, planted)
    audit(api)
    # A revision is the later one, so it is kept. It is flagged only beside another revision.
    found = {one[key] for one in findings(api, tag=NEAR) for key in ("example_id", "related_id")}
    new = [pair["id"] for pair in api.pairs() if pair["id"] > before]
    kinds = dict(zip(new, planted.values(), strict=True))
    return Counter(kinds.values()), Counter(kinds[one] for one in found & kinds.keys())


def main(paths):
    planted, found = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        stack.serve()
        for path in map(Path, paths):
            rows = [tuple(json.loads(line).values()) for line in path.read_bytes().splitlines()]
            here, hits = measure(stack.client(), rows, random.Random(1))
            print(f"{path.name}: {hits.total()} of {here.total()}")
            planted, found = planted + here, found + hits
    for kind, count in planted.items():
        print(f"{kind}: {found[kind]} of {count}")
    print(f"recall: {found.total() / planted.total():.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])
