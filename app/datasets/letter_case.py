"""Which characters are one letter in different cases. The databases disagree on how to tell."""

from collections import defaultdict
from functools import cache
from unicodedata import is_normalized, normalize

_END_OF_CASED_SCRIPTS = 0x1F000


def cases_of_each(text: str) -> list[str]:
    """For each character of the text as it would be stored, all those that match it."""
    stored = normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return [_cases().get(character.casefold(), character) for character in stored]


@cache
def _cases() -> dict[str, str]:
    cases: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_END_OF_CASED_SCRIPTS)):
        if character.swapcase() != character and is_normalized("NFC", character):
            cases[character.casefold()] += character
    return dict(cases)
