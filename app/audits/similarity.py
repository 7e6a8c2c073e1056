"""Whether two pairs are near duplicates: the same question, with the same or a revised passage.

Every doubt is settled for "no". A missed duplicate costs little, and a dropped fact is lost.
"""

import re
from typing import NamedTuple
from unicodedata import category, normalize

from rapidfuzz.distance import OSA, Levenshtein

from app.core.scripts import UNSPACED

# A passage is revised if one word in five changed; in a long one, far fewer than that.
REVISED_SHARE = 1 / 5
FEW_WORDS, LONG_PASSAGE_SHARE = 16, 1 / 20
# In a shorter passage, any word or number may be the whole answer.
LONG_WORDS, LONG_BYTES = 12, 56
LONG_WORDS_FOR_NUMBERS = 16
# In a shorter one, another word with another number is another fact: a drug and its dose.
LONG_WORDS_FOR_BOTH = 40
# A diff holds the interpreter lock, so no lease is renewed during it. This bounds its work.
MAX_EDITS = 500

MAX_SLIPS = 5  # typos and courtesies in a question; each typo costs a look at the passages
TYPO_LETTERS = range(5, 41)  # in a shorter word, one letter makes another word
LONELY_LETTERS = 9  # a word this long is seldom another word with a letter left out

# Punctuation, spaces, and control and format characters. Symbols such as + and $ carry meaning.
SEPARATORS = {
    code: " "
    for code in range(1, 0x20000)
    if (kind := category(chr(code)))[0] in "PZ" or kind in ("Cc", "Cf")
}
_WORD = re.compile(f"[{UNSPACED}]|[^ {UNSPACED}]+")
# A hyphen after a word, as in covid-19, is no sign. Only groups of thousands are one number.
_NUMBER = re.compile(rf"(?=[-−\d])((?<![^\W{UNSPACED}])[-−])?(\d+(?:[,' ]\d{{3}}(?!\d))*)")
_NO_GROUPING = str.maketrans("", "", ",' ")
_RAISED = re.compile(r"[⁰¹²³⁴-⁹⁻¼-¾](?<=\d.)")
# Punctuation and spacing that carry meaning.
_SIGN = re.compile(
    r"""
    [#%‰*&@\\_] | !(?==) | \(\) | \[\] | \{\}  # C# and C
    | (?<!\S) (?: --?(?=[a-z]) | [./](?=\w) )  # --v and -v, .5 and 5
    | (?<=\d) [ ]?[-–/:][ ]? (?=\d)            # 1/2 and 1-2
    | (?<=\d) ['"′!]                           # 5' and 5"
    | (?<!\w) (?:[a-z]|ab|rh)-(?!\w)           # blood groups A- and A
    | (?<=[ ]) [;,.?!/]+ (?=[ ]\w)             # what does ; do
    | (?<!\S) (?: a(?=[ ]) | re- )             # a typical and atypical, re-sign and resign
    """,
    re.VERBOSE,
)
# Letter case that carries meaning: in an option, in bits and bytes, and in milli and mega.
CASED = re.compile(
    r"(?<![A-Za-z])(?:(?<![\w-])-[A-Za-z]|[KMGT][bB](?:ps)?|[mM](?:Wh?|Pa|Hz|[VJΩ]))(?![A-Za-z])"
)
# All that a question may gain or lose. Any other word may narrow it, or turn it round.
_COURTESIES = re.compile(
    "(?:please|pls|plz|kindly|hello|hi|hey|thanks|thankyou|the|bitte|hallo|danke|porfavor|hola"
    "|gracias|olá|obrigad[oa]|silvousplaît|svp|bonjour|merci|perfavore|grazie|пожалуйста"
    "|здравствуйте|спасибо|[请請][问問]?|[你您]好|谢谢|謝謝|[呢啊呀]){1,3}"
)


def caseless(text: str) -> str:
    """Also with full-width forms made plain, and the dotted and dotless i of Turkish made one."""
    if (plain := normalize("NFKC", text)) != text:  # 10² must not become 102
        plain = normalize("NFKC", _RAISED.sub(r"^\g<0>", text))
    return plain.casefold().replace("ı", "i").replace("i\u0307", "i")


def numbers_of(text: str) -> str:
    """Of a caseless text. 1,000 is 1000 and 1,5 is 1.5, but 1.250 is not 1250 and -1 is not 1."""
    found = _NUMBER.findall(text)
    return " ".join((sign and "-") + digits.translate(_NO_GROUPING) for sign, digits in found)


class Wording:
    """A text as words. In a script that has no spaces, each character counts as one."""

    def __init__(self, text: str) -> None:
        self.text, self._caseless = text, caseless(text)
        self.words: list[str] = _WORD.findall(self._caseless.translate(SEPARATORS))
        self.letters = "".join(self.words)

    def numbers_and_signs(self) -> tuple[str, list[str]]:
        return numbers_of(self._caseless), _SIGN.findall(self._caseless) + CASED.findall(self.text)

    def capitalises(self, word: str) -> bool:
        spellings = self.text.translate(SEPARATORS).split()
        return any(one[0].isupper() and caseless(one) == word for one in spellings)


class PairWording(NamedTuple):
    """The passages are split into words only if need be: most comparisons end at the anchor."""

    anchor: Wording
    positive: str
    negative: str | None


Change = tuple[list[str], list[str]]


def near_duplicates(one: PairWording, other: PairWording) -> bool:
    return (
        _same_question(one, other)
        and _same_or_revised(one.positive, other.positive)
        and _same_or_revised(one.negative, other.negative)
    )


def _same_question(one: PairWording, other: PairWording) -> bool:
    first, second = one.anchor, other.anchor
    if first.text == second.text:
        return True
    if not first.letters:  # all punctuation, which is then what it asks about
        return False
    changes = [] if first.letters == second.letters else _changes(first, second)
    return (
        changes is not None
        and len(changes) <= MAX_SLIPS
        and all(_is_plain_typo(*change, one, other) or _is_courtesy(*change) for change in changes)
        and first.numbers_and_signs() == second.numbers_and_signs()
    )


def _is_courtesy(old: list[str], new: list[str]) -> bool:
    return not (old and new) and bool(_COURTESIES.fullmatch("".join(old + new)))


def _is_plain_typo(old: list[str], new: list[str], one: PairWording, other: PairWording) -> bool:
    """One letter also tells Gambia from Zambia, and employer from employee. So it takes more."""
    if not (len(old) == len(new) == 1 and _one_letter_apart(old[0], new[0])):
        return False
    spellings = shorter, longer = sorted(old + new, key=len)
    if shorter[0] != longer[0] and shorter[:2] != longer[1::-1]:
        return False
    if longer.startswith(shorter[:-1]) and _undoubled(shorter) != _undoubled(longer):
        return False  # another ending
    is_slip = (
        sorted(shorter) == sorted(longer)
        or _undoubled(shorter) == _undoubled(longer)
        or len(shorter) + 1 == len(longer) >= LONELY_LETTERS
    )
    if not is_slip:  # nitrate and nitrite, or contract and contact, may well share an answer
        return False
    passages = Wording(one.positive), Wording(other.positive)
    used = [set(spellings).intersection(passage.words) for passage in passages]
    if used[0] or used[1]:  # the passages say which spelling is right, unless they have both
        return used[0] == used[1] and len(used[0]) == 1
    is_name = one.anchor.capitalises(old[0]) and other.anchor.capitalises(new[0])
    same_answer = passages[0].letters == passages[1].letters and _is_long(passages[0])
    return same_answer and not is_name


def _same_or_revised(first: str | None, second: str | None) -> bool:
    if first == second or first is None or second is None:
        return first == second
    one, other = Wording(first), Wording(second)
    fewest_words = min(len(one.words), len(other.words))
    if (
        fewest_words < LONG_WORDS_FOR_NUMBERS
        and one.numbers_and_signs() != other.numbers_and_signs()
    ):
        return False
    if one.letters == other.letters:
        return bool(one.letters)
    if not (_is_long(one) and _is_long(other)) or (changes := _changes(one, other)) is None:
        return False
    if fewest_words < LONG_WORDS_FOR_BOTH and _replaces_word_and_number(changes):
        return False
    changed = sum(
        len(old + new) for old, new in changes if not _one_letter_apart("".join(old), "".join(new))
    )
    words = len(one.words) + len(other.words)
    return changed <= min(REVISED_SHARE * words, FEW_WORDS + LONG_PASSAGE_SHARE * words)


def _replaces_word_and_number(changes: list[Change]) -> bool:
    kinds = [[{any(map(str.isnumeric, word)) for word in side} for side in two] for two in changes]
    replaced = {is_number for old, new in kinds for is_number in old & new}
    return replaced == {True, False}


def _changes(one: Wording, other: Wording) -> list[Change] | None:
    """The stretches where the texts differ by more than spacing; None if there are too many."""
    edits = Levenshtein.distance(one.words, other.words, score_cutoff=MAX_EDITS)
    if edits > MAX_EDITS:
        return None
    changes, here, there = [], 0, 0
    for block in Levenshtein.editops(one.words, other.words, score_hint=edits).as_matching_blocks():
        old, new = one.words[here : block.a], other.words[there : block.b]
        here, there = block.a + block.size, block.b + block.size
        if "".join(old) != "".join(new):
            changes.append((old, new))
    return changes


def _one_letter_apart(one: str, other: str) -> bool:
    fits = max(len(one), len(other)) in TYPO_LETTERS
    return fits and OSA.distance(one, other, score_cutoff=1) == 1 and (one + other).isalpha()


def _undoubled(word: str) -> str:
    """Roman numerals, such as XVIII, stay as they are."""
    return re.sub(r"([^ivx])\1+", r"\1", word)


def _is_long(passage: Wording) -> bool:
    return len(passage.words) >= LONG_WORDS and len(passage.letters.encode()) >= LONG_BYTES
