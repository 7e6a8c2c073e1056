"""Why a whole file is refused, and why one row of a sound file is left out."""

from app.core.errors import InvalidRequest


class UnsupportedFormat(InvalidRequest):
    """The file is of a kind that cannot be imported."""

    code = "unsupported_format"


class MalformedCsv(InvalidRequest):
    """The quoting is broken, so nothing after that point can be trusted."""

    code = "malformed_csv"


class MappingRequired(InvalidRequest):
    """The file can be read in more than one way, or in none, until an option settles it."""

    code = "mapping_required"


class NoRows(InvalidRequest):
    """The file holds no rows."""

    code = "no_rows"


class InvalidRows(InvalidRequest):
    """Some rows are bad, and `invalid_row_policy` is `fail`."""

    code = "invalid_rows"


class NotAnObject(InvalidRequest):
    """A JSON record is not an object."""

    code = "not_an_object"


class TooManyCells(InvalidRequest):
    """A row has more cells than the header."""

    code = "too_many_cells"


class RepeatedHeader(InvalidRequest):
    """A row repeats the header, as when files were joined."""

    code = "repeated_header"


class NotText(InvalidRequest):
    """A value is neither text nor a whole number."""

    code = "not_text"


class TooManyPairs(InvalidRequest):
    """One record's lists would give more pairs than the limit."""

    code = "too_many_pairs"


class UnequalLists(InvalidRequest):
    """Anchors and positives are paired by position, and one list is longer."""

    code = "unequal_lists"


class LongChat(InvalidRequest):
    """A chat is more than one user's turn and its answer."""

    code = "long_chat"


class NotRelevant(InvalidRequest):
    """The row's label says that it is no match, or it fails a `where`."""

    code = "not_relevant"


class InvalidLabel(InvalidRequest):
    """The row's label is neither a yes nor a no."""

    code = "invalid_label"


class InvalidTag(InvalidRequest):
    """One of the row's tags is not a usable name."""

    code = "invalid_tag"


class ReadDifferently(InvalidRequest):
    """A limit or Feedline itself changed under a half-written import, so its place is lost."""

    code = "read_differently"


class UnknownId(InvalidRequest):
    """A judgment names a query or a passage that the file does not have."""

    code = "unknown_id"
