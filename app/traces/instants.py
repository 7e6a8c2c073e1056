"""Times as whole microseconds since 1970, which are quick to compare and to write in bulk."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = 86_400_000_000

_MICROSECOND = timedelta(microseconds=1)


def to_micros(time: datetime) -> int:
    """A time with no zone is taken for UTC."""
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * _MICROSECOND


def _as_time(stored: Any) -> Any:
    return from_micros(stored) if isinstance(stored, int) else stored


StoredTime = Annotated[datetime, BeforeValidator(_as_time)]
