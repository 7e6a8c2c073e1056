"""Splitting a text into the words that a search compares, whatever its script."""

import re
from operator import add
from unicodedata import combining, normalize

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

MAX_WORD_BYTES = 128

_KANA_VOICING = 8  # the combining class of marks that make another letter, not an accent
_ACCENTS = "".join(c for c in map(chr, range(0x10000)) if combining(c) not in (0, _KANA_VOICING))
_IGNORED = re.compile(f"[{_ACCENTS}\N{SOFT HYPHEN}\N{ZERO WIDTH JOINER}\N{ARABIC TATWEEL}]")

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
_KANA = "\u3041-\u30fa\u30fc-\u30ff"
_HANGUL = "\uac00-\ud7a3"  # it has spaces, but joins particles to the word before
_THAI_LAO_MYANMAR_KHMER = "\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
_UNSPACED = re.compile(f"[{_HAN}{_KANA}{_HANGUL}{_THAI_LAO_MYANMAR_KHMER}]+")
_WORD_BY_ITSELF = re.compile(f"[{_HAN}{_HANGUL}]")


def spaced(text: str) -> str:
    """Without case and accents, and with spaces in scripts that have none. For `analyzer`."""
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", normalize("NFKD", text).casefold())
    return _UNSPACED.sub(_in_twos, normalize("NFC", bare))


def analyzer(*skipping: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(MAX_WORD_BYTES))
    for step in *skipping, Filter.ascii_fold(), Filter.stemmer("english"):
        builder = builder.filter(step)
    return builder.build()


def words_of(query: str) -> list[str]:
    """Without English stop words, unless it has no others.

    "I" is one: questions are full of it and answers are not, so it would weigh as a rare word.
    """
    telling = analyzer(Filter.stopword("english"), Filter.custom_stopword(["i"]))
    return telling.analyze(spaced(query)) or analyzer().analyze(spaced(query))


def _in_twos(match: re.Match[str]) -> str:
    """Overlapping pairs of characters find words with no dictionary of them."""
    run = match[0]
    pieces = [*map(add, run, run[1:]), *_WORD_BY_ITSELF.findall(run)] or [run]
    return f" {' '.join(pieces)} "
