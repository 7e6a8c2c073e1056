"""The names of datasets and tags."""

from typing import Annotated
from unicodedata import category, normalize

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

MAX_NAME_CHARS = 100


def clean_name(text: str) -> str:
    """The name as it is stored. Raises `ValueError`."""
    name = normalize("NFC", text.strip())
    if not 0 < len(name) <= MAX_NAME_CHARS or any(category(c) in ("Cc", "Cs") for c in name):
        raise PydanticCustomError(
            "name", "A name is 1 to 100 characters on one line, with no control characters"
        )
    return name


def fold(name: str) -> str:
    """Equal for names that differ only in letter case. The databases disagree on how to tell."""
    return normalize("NFC", normalize("NFD", name).casefold())


Name = Annotated[str, Field(min_length=1), AfterValidator(clean_name)]
