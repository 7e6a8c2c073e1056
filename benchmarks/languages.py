"""Made-up languages in four scripts, for texts that can be edited word by word."""

import random
from functools import cache
from itertools import accumulate

_WORDS_IN_POOL = 400_000


class Language:
    """A text is a list of words, each with any punctuation that follows it."""

    def __init__(self, letters, word_lengths, space, marks):
        rng = random.Random(letters)
        self.space, self.marks = space, marks
        words = ["".join(rng.choices(letters, k=rng.randint(*word_lengths))) for _ in range(20_000)]
        words.sort(key=lambda word: len(word) + 6 * rng.random())  # common words are short
        weights = list(accumulate(1 / (rank + 3) for rank in range(len(words))))
        self._words = rng.choices(words, cum_weights=weights, k=_WORDS_IN_POOL)
        self._prose = [w + rng.choice(marks) if rng.random() < 0.12 else w for w in self._words]
        self._openings = [self._words[3 * n : 3 * n + 2 + n % 2] for n in range(12)]
        self.letters = letters

    def word(self, rng):
        return rng.choice(self._words)

    def passage(self, rng):
        """From 12 to about 200 words, and 45 at the median."""
        count = 12 + min(int(rng.lognormvariate(3.5, 0.7)), 190)
        start = rng.randrange(len(self._prose) - count)
        return self._prose[start : start + count]

    def question(self, rng, passage):
        """One of a few openings, then words of which most come from the passage."""
        asked = [
            rng.choice(passage).rstrip(self.marks) if rng.random() < 0.7 else self.word(rng)
            for _ in range(rng.randint(3, 11))
        ]
        return [*rng.choice(self._openings), *asked]


def _letters(first, count):
    return "".join(map(chr, range(ord(first), ord(first) + count)))


@cache
def languages():
    """By the name of the script."""
    latin = Language("aaaeeeeiioouytttnnssrrhldcmfpgwbvkéãç", (2, 10), " ", ",.;:?")
    chinese = Language(_letters("一", 3500), (1, 3), "", "，。；：？")
    cyrillic = Language(_letters("а", 32), (2, 11), " ", ",.;:?")
    arabic = Language(_letters("ا", 20) + _letters("ف", 10), (2, 8), " ", "،.؛:؟")
    return {"Latin": latin, "Chinese": chinese, "Cyrillic": cyrillic, "Arabic": arabic}
