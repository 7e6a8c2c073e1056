"""The server names an import's options as in a query string. Here they are flags."""

import re

_OPTIONS = (
    "anchor|positive|negative|tags_column|label|max_negatives|invalid_row_policy"
    "|format|encoding|delimiter|quoting|sheet"
)


def with_flags(message: str) -> str:
    flagged = re.sub(rf"(?<= )({_OPTIONS})=", lambda found: f"{flag(found[1])} ", message)
    return flagged.replace(" header=false", " --no-header")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
