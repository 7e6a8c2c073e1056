"""Seeded pairs with planted faults and look-alikes, and what a perfect audit would tag.

It follows the definitions in docs/audits.md, and uses none of the audit's code or thresholds.
"""

import random
from collections import defaultdict

from benchmarks.languages import languages

NEAR, FALSE, ECHO = "audit:near_duplicate", "audit:false_negative", "audit:anchor_equals_positive"
SCRIPTS = ["Latin"] * 4 + ["Chinese"] * 2 + ["Cyrillic", "Arabic"]
PLANTED_SHARE = 0.15
_WAITING = 20_000  # originals from which to plant, so that a copy lies far from its source


def recase(rng, language, words):
    return list(map(rng.choice([str.upper, str.title]), words))


def respace(rng, language, words):
    return [word + rng.choice(" \n\t\u00a0") if rng.random() < 0.3 else word for word in words]


def repunctuate(rng, language, words):
    bare = [word.rstrip(language.marks) for word in words]
    return [
        word + rng.choice(language.marks + '!"-') if rng.random() < 0.2 else word for word in bare
    ]


def reword(rng, language, words):
    """One word is replaced, added or dropped."""
    at = rng.randrange(len(words))
    middle = rng.choice([[language.word(rng)], [language.word(rng), words[at]], []])
    return [*words[:at], *middle, *words[at + 1 :]]


def mistype(rng, language, words):
    """Two letters change places in one of the longest words. In Chinese that is another word."""
    if not language.space:
        return words
    at = words.index(max(words, key=len))
    word, cut = words[at], rng.randrange(max(len(words[at]) - 1, 1))
    slip = word[:cut] + word[cut : cut + 2][::-1] + word[cut + 2 :]
    return [*words[:at], slip, *words[at + 1 :]]


def pad(rng, language, words):
    courtesy = rng.choice(["please", "thanks"] if language.space else ["请问", "谢谢"])
    return rng.choice([[courtesy, *words], [*words, courtesy]])


# The edits to the anchor and to each passage. A third of the copies get two kinds.
COPIES = {
    "case": ([recase], [recase]),
    "spacing": ([respace], [respace]),
    "punctuation": ([repunctuate], [repunctuate]),
    "a word of the passages": ([], [reword]),
    "three words of the passages": ([], [reword] * 3),
    "a typo in the anchor": ([mistype], []),
    "a courtesy in the anchor": ([pad], []),
}
LOOK_ALIKES = [
    "question",
    "subject",
    "qualifier",
    "number",
    "negative",
    "positive",
    "half of the positive",
]


class Faults:
    """`truth` and `kinds` go by row number, and are whole once `rows` has ended."""

    def __init__(self, count, seed):
        self._count, self._rng = count, random.Random(seed)
        self.truth = defaultdict(set)  # for each tag
        self.kinds = {}  # of each near duplicate: how it differs, and its script

    def rows(self):
        rng, waiting, number = self._rng, [], 0
        while number < self._count:
            if waiting and rng.random() < PLANTED_SHARE and self._count - number > 3:
                at = rng.randrange(len(waiting))
                waiting[at], waiting[-1] = waiting[-1], waiting[at]
                rows = self._plant(number, *waiting.pop())
            else:
                script = rng.choice(SCRIPTS)
                pair = self._original(languages()[script])
                rows = [_written(languages()[script], pair)]
                if len(waiting) < _WAITING:
                    waiting.append((number, script, pair))
            yield from rows
            number += len(rows)

    def _original(self, language):
        rng = self._rng
        positive = language.passage(rng)
        negative = language.passage(rng) if rng.random() < 0.5 else []
        return language.question(rng, positive), positive, negative

    def _plant(self, number, source, script, pair):
        rng, language = self._rng, languages()[script]
        anchor, positive, _ = pair
        what = rng.choices([NEAR, FALSE, ECHO, *LOOK_ALIKES], [6, 1, 1] + [1] * len(LOOK_ALIKES))[0]
        if what == NEAR:
            return self._copies(number, source, script, pair)
        if what == FALSE:
            pairs = [(anchor, language.passage(rng), positive)]
        elif what == ECHO:
            pairs = [(positive[:20], positive[:20], [])]
        else:
            pairs = _look_alikes(rng, language, what, *pair)
        if what in (FALSE, ECHO):
            self.truth[what].add(number)
        return [_written(language, pair) for pair in pairs]

    def _copies(self, number, source, script, pair):
        """Each copy makes the one before it a near duplicate: only the newest goes untagged."""
        rng, language = self._rng, languages()[script]
        group, size, older = [_written(language, pair)], rng.choice([2, 2, 2, 3, 4]), source
        while len(group) < size:
            kinds, copy = rng.sample(list(COPIES), rng.choice([1, 1, 2])), pair
            for of_anchor, of_passages in map(COPIES.get, kinds):
                edits = zip(copy, (of_anchor, of_passages, of_passages), strict=True)
                copy = [_edited(rng, language, *edit) for edit in edits]
            if (row := _written(language, copy)) not in group:
                self.truth[NEAR].add(older)
                kind = kinds[0] if len(kinds) == 1 else "two kinds"
                self.kinds[older] = kind if size == 2 else "groups of three or four", script
                older = number + len(group) - 1
                group.append(row)
        return group[1:]


def _look_alikes(rng, language, what, anchor, positive, negative):
    """Pairs that share much with this one and with each other, yet teach something else."""
    if what == "question":
        return [(language.question(rng, positive), positive, negative)]
    if what == "qualifier":
        return [([*anchor, language.word(rng)], positive, negative)]
    if what in ("subject", "number"):  # one frame, asked of two things
        longest = sorted(
            {word.rstrip(language.marks) for word in positive}, key=lambda w: (len(w), w)
        )
        things = longest[-2:] if what == "subject" else map(str, rng.sample(range(1990, 2030), 2))
        frame = language.question(rng, positive)
        return [([*frame, thing], positive, negative) for thing in things]
    if what == "negative":
        return [(anchor, positive, language.passage(rng))]
    kept = positive[len(positive) // 2 :] if what == "half of the positive" else []
    return [(anchor, [*kept, *language.passage(rng)][: len(positive)], negative)]


def _edited(rng, language, words, edits):
    for edit in edits if words else ():
        words = edit(rng, language, words)
    return words


def _written(language, pair):
    return tuple(language.space.join(words).strip() for words in pair)
