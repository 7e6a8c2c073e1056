from enum import StrEnum

from pydantic import Field

from app.core.schemas import Id, Input, Output
from app.http.pagination import PageQuery, cursor_field


class AuditTag(StrEnum):
    NEAR_DUPLICATE = "audit:near_duplicate"
    FALSE_NEGATIVE = "audit:false_negative"
    ANCHOR_EQUALS_POSITIVE = "audit:anchor_equals_positive"


class AuditIn(Input):
    """An audit has no options."""


_RELATED = "The near duplicate that is kept, or the pair whose positive is this one's negative."


class FindingQuery(PageQuery):
    tag: AuditTag | None = None
    cursor: str | None = cursor_field(r"^[0-9]{1,18}\.[0-2]$")  # a pair's id, and which tag


class FindingOut(Output):
    example_id: int
    tag: AuditTag
    related_id: int | None = Field(description=_RELATED)
    reason: str = Field(description="For people.")
    anchor: str = Field(description="The first 200 characters of the pair's.")


class KeepIn(Input):
    tag: AuditTag | None = Field(None, description="The finding to settle; by default, all.")
    expected_revision: Id | None = None


class FindingExample(Output):
    id: int
    related_id: int | None = Field(description=_RELATED)


class LengthBucket(Output):
    """How many texts of each role have from `min` to `max` characters."""

    min: int
    max: int
    anchor: int
    positive: int
    negative: int


class NoRoom(Output):
    """Pairs that have 32 tags, and so did not get one that they should have."""

    count: int
    example_ids: list[int] = Field(description="The first 100.")


class AuditResult(Output):
    pairs: int = Field(description="How many were checked.")
    flagged: int = Field(description="How many have at least one finding.")
    kept: int = Field(description="How many a person has kept, which are not flagged again.")
    findings: dict[AuditTag, int]
    tag_ids: dict[AuditTag, int]
    examples: dict[AuditTag, list[FindingExample]] = Field(
        description="The first five of each finding."
    )
    lengths: list[LengthBucket] = Field(description="Each is twice as wide as the one before.")
    no_room: NoRoom
