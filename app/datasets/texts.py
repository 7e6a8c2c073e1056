"""What makes three texts a pair, and when two pairs are the same one."""

from collections.abc import Callable
from hashlib import sha256
from unicodedata import normalize

from app.core.errors import InvalidRequest

# Digest, anchor, positive, negative. The texts stay UTF-8 from the hash to the database, and the
# tuple is plain, because an import makes, spools and writes millions of them.
Texts = tuple[bytes, bytes, bytes, bytes | None]
Cleaner = Callable[[str, str, int], bytes]

DIGEST_BYTES = 16


class EmptyText(InvalidRequest):
    """The anchor or the positive is empty."""

    code = "empty_text"


class InvalidText(InvalidRequest):
    """A text holds a NUL or half of a surrogate pair."""

    code = "invalid_text"


class TextTooLong(InvalidRequest):
    """A text is past the length limit."""

    code = "text_too_long"


class NegativeEqualsPositive(InvalidRequest):
    """The negative is the same text as a positive."""

    code = "negative_equals_positive"


TEXT_ERRORS = (EmptyText, InvalidText, TextTooLong, NegativeEqualsPositive)


def clean(text: str, role: str, max_chars: int) -> bytes:
    """The text as it is stored: NFC, trimmed, with LF line ends."""
    text = normalize("NFC", text.strip())
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > max_chars:
        raise TextTooLong(
            f"The {role} has {len(text):,} characters and the limit is {max_chars:,}. "
            "Shorten it, or raise FEEDLINE_MAX_TEXT_CHARS."
        )
    if "\0" in text:
        raise InvalidText(f"The {role} holds a NUL character (U+0000). Remove it.")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InvalidText(
            f"The {role} holds half of a surrogate pair, as when an emoji is cut. Remove it."
        ) from None


def prepare(
    anchor: str, positive: str, negative: str | None, max_chars: int, clean: Cleaner = clean
) -> Texts:
    """Normalise, check and identify a pair. Raises one of `TEXT_ERRORS`."""
    first = clean(anchor, "anchor", max_chars)
    second = clean(positive, "positive", max_chars)
    third = clean(negative, "negative", max_chars) if negative else b""
    if not (first and second):
        role = "positive" if first else "anchor"
        raise EmptyText(f"The {role} is empty. A pair needs an anchor and a positive.")
    if third == second:
        raise NegativeEqualsPositive("The negative equals the positive. Change or remove it.")
    digest = sha256(b"\0".join((first, second, third))).digest()[:DIGEST_BYTES]
    return digest, first, second, third or None
