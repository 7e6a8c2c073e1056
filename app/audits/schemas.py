from enum import StrEnum

from pydantic import Field

from app.core.schemas import Input, Output


class Finding(StrEnum):
    """Each is the name of its tag."""

    NEAR_DUPLICATE = "audit:near_duplicate"
    FALSE_NEGATIVE = "audit:false_negative"
    ANCHOR_EQUALS_POSITIVE = "audit:anchor_equals_positive"


class AuditIn(Input):
    """An audit has no options."""


class Example(Output):
    id: int
    related_id: int | None = Field(
        description="The newest pair of its group, or the pair whose positive is its negative."
    )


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
    findings: dict[Finding, int]
    tag_ids: dict[Finding, int]
    examples: dict[Finding, list[Example]] = Field(description="The first five of each finding.")
    lengths: list[LengthBucket] = Field(description="Each is twice as wide as the one before.")
    no_room: NoRoom
