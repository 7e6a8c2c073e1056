"""Writing systems whose words are not set apart by spaces, as ranges for a character class."""

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
KANA = "\u3041-\u30fa\u30fc-\u30ff"
THAI_LAO_MYANMAR_KHMER = "\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
UNSPACED = HAN + KANA + THAI_LAO_MYANMAR_KHMER

HANGUL = "\uac00-\ud7a3"  # it has spaces, but joins particles to the word before
