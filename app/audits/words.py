"""Texts without the differences that an audit overlooks."""

import re
from unicodedata import category, normalize

# Punctuation, spaces, and control and format characters. Symbols such as + and $ carry meaning.
SEPARATORS = {
    code: " "
    for code in range(1, 0x20000)
    if (kind := category(chr(code)))[0] in "PZ" or kind in ("Cc", "Cf")
}

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^ {_UNSPACED}]+")
# A hyphen after a word, as in covid-19, is no sign. Only groups of thousands are one number.
_NUMBER = re.compile(rf"((?<![^\W{_UNSPACED}])[-−])?(\d+(?:[.,' ]\d{{3}}(?!\d))*)")
_NO_GROUPING = str.maketrans("", "", ".,' ")


def caseless(text: str) -> str:
    """Also with full-width forms made plain, and the dotted and dotless i of Turkish made one."""
    return normalize("NFKC", text).casefold().replace("ı", "i").replace("i\u0307", "i")


def words_of(text: str) -> list[str]:
    """In a script that has no spaces, each character counts as a word."""
    return _WORD.findall(caseless(text).translate(SEPARATORS))


def numbers_of(text: str) -> str:
    """Of a caseless text. 1,000 is 1000 and 1,5 is 1.5, but 1.12 is not 11.2 and -1 is not 1."""
    found = _NUMBER.findall(text)
    return " ".join((sign and "-") + digits.translate(_NO_GROUPING) for sign, digits in found)
