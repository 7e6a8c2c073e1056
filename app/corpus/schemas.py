from pydantic import Field

from app.core.schemas import Output
from app.datasets.metadata import Metadata
from app.datasets.names import Name
from app.http.pagination import PageQuery


class CorpusQuery(PageQuery):
    source: Name | None = Field(None, description="The passages that this source supplies.")


class CorpusPassageOut(Output):
    id: int
    text: str
    metadata: Metadata
