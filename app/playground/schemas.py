from pydantic import Field

from app.core.schemas import ErrorOut, Output
from app.http.pagination import Page, PageQuery, cursor_field
from app.jobs.schemas import WaitingFor

MAX_RANK = 1000


class SearchQuery(PageQuery):
    q: str = Field(
        max_length=512,
        description="Plain words, with no operators. A passage needs any one of them.",
    )
    cursor: str | None = cursor_field(r"^[0-9]{1,3}$")  # a rank below MAX_RANK


class PassageOut(Output):
    rank: int = Field(description="From 1.")
    text: str
    score: float = Field(description="BM25. It compares only with those of the same search.")
    example_id: int | None = Field(
        description="A pair with the text as its positive or negative; null if it is in none."
    )


class IndexOut(Output):
    behind: bool = Field(
        description="Recent texts may be missing. Feedline is catching up, so ask again shortly."
    )
    fraction: float = Field(description="How far the catching up has come; 1 if not behind.")
    waiting_for: WaitingFor | None = Field(None, description="As for a job.")
    error: ErrorOut | None = Field(None, description="Why the last try to catch up failed.")


class SearchOut(Page[PassageOut]):
    index: IndexOut
