"""Why a file, or one record of it, cannot be read. Imports and batches share these."""

from app.core.errors import InvalidRequest, TooLarge


class MalformedJson(InvalidRequest):
    """A JSON array, or one JSON line, is broken."""

    code = "malformed_json"


class MalformedFile(InvalidRequest):
    """A gzip, Parquet or xlsx file is damaged or cut short."""

    code = "malformed_file"


class RecordTooLarge(TooLarge):
    """One record is past the size limit."""

    code = "record_too_large"

    @classmethod
    def at(cls, place: str, limit: int) -> "RecordTooLarge":
        return cls(
            f"{place} is longer than the limit of {limit:,} bytes for one record. Look there for a "
            "missing line end or an unclosed quote, or raise FEEDLINE_MAX_RECORD_BYTES."
        )


class TooDeep(InvalidRequest):
    """A JSON record nests past the depth limit."""

    code = "json_too_deep"

    @classmethod
    def at(cls, place: str, limit: int) -> "TooDeep":
        return cls(
            f"{place} nests deeper than the limit of {limit} levels. "
            "Flatten it, or raise FEEDLINE_MAX_JSON_DEPTH."
        )
