"""What makes two pairs near duplicates: each of their three texts is nearly the same."""

from collections.abc import Iterator
from functools import cached_property

from rapidfuzz.distance import OSA, Levenshtein

from app.audits.words import caseless, numbers_of, words_of

# Of the words of both texts, the share that may differ: one replaced word in eight, or in five.
ANCHOR_SHARE = 1 / 8
PASSAGE_SHARE = 1 / 5
# In long texts that would be more than a few, so the allowance grows slowly from here.
FEW_WORDS, LONG_TEXT_SHARE = 16, 1 / 20
SHORT_PASSAGE_WORDS = 16
TYPO_LETTERS = 5  # in a shorter word, one letter makes another word
SUBJECT_BYTES = 4  # a shorter word is in any passage

Change = tuple[list[str], list[str]]


class Text:
    """Split into words only if need be: most comparisons end at the anchor."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)


Texts = tuple[Text, Text, Text | None]


def near_duplicates(one: Texts, other: Texts) -> bool:
    return (
        _same_question(one, other)
        and _same_passage(one[1], other[1])
        and _same_passage(one[2], other[2])
    )


def _same_question(one: Texts, other: Texts) -> bool:
    """Another number, or another of the things that the passage names, asks something else."""
    first, second, passage = one[0], other[0], one[1]
    if not _same_numbers(first, second):
        return False
    if first.letters == second.letters:
        return True
    changes = list(_changes(first, second))
    if not _are_few(changes, first, second, ANCHOR_SHARE):
        return False
    return not any(_names(passage, old) and _names(passage, new) for old, new in changes)


def _same_passage(one: Text | None, other: Text | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.text == other.text:
        return True
    if len(one.words) < SHORT_PASSAGE_WORDS and not _same_numbers(one, other):
        return False
    if one.letters == other.letters:
        return True
    return _are_few(list(_changes(one, other)), one, other, PASSAGE_SHARE)


def _changes(one: Text, other: Text) -> Iterator[Change]:
    """The stretches where the texts differ by more than spacing or a typo."""
    here = there = 0
    for block in Levenshtein.editops(one.words, other.words, score_hint=8).as_matching_blocks():
        old, new = one.words[here : block.a], other.words[there : block.b]
        here, there = block.a + block.size, block.b + block.size
        first, second = "".join(old), "".join(new)
        typos = int(max(len(first), len(second)) >= TYPO_LETTERS)
        if OSA.distance(first, second, score_cutoff=typos) > typos:
            yield old, new


def _are_few(changes: list[Change], one: Text, other: Text, share: float) -> bool:
    changed, words = sum(len(old + new) for old, new in changes), len(one.words + other.words)
    return changed <= min(share * words, FEW_WORDS + LONG_TEXT_SHARE * words)


def _same_numbers(one: Text, other: Text) -> bool:
    return numbers_of(caseless(one.text)) == numbers_of(caseless(other.text))


def _names(passage: Text, words: list[str]) -> bool:
    subject = "".join(words)
    return len(subject.encode()) >= SUBJECT_BYTES and subject in passage.letters
