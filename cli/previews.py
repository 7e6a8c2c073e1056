"""`feedline import --preview`, and telling how a file was read."""

from contextlib import suppress
from dataclasses import replace

from cli.client import Client, Json, Refused
from cli.flags import with_flags
from cli.following import FAILED, WITH_REJECTS
from cli.sending import LocalFile
from cli.terminal import say, say_json, say_table, tell

OPENING_BYTES = 1 << 20


def show_preview(
    client: Client, project: str, file: LocalFile, options: Json, *, as_json: bool
) -> int:
    """`project` is a path. Gives the exit status."""
    preview = _preview(client, project, file, options)
    if as_json:
        say_json(preview)
    elif preview["error"]:
        raw_rows = ([row["line"], *row["cells"]] for row in preview["raw_rows"])
        say_table(["line", *preview["columns"]], raw_rows)
    else:
        say_layout(file.name, preview)
        _say_rows(preview["rows"])
    if preview["error"]:
        tell(f"Error: {file.name}: {with_flags(preview['error']['message'])}")
        return FAILED
    return WITH_REJECTS if any(row["error"] for row in preview["rows"]) else 0


def say_layout(name: str, layout: Json) -> None:
    """So that a column taken for the wrong one, or left out, does not go unseen."""
    how = [layout["format"], layout["compression"]]
    how.append(layout["delimiter"] not in (None, ",", "\t") and f"split at {layout['delimiter']}")
    how.append(layout["sheet"] and f"sheet {layout['sheet']}")
    how.append((layout["header_line"] or 1) > 1 and f"header on line {layout['header_line']}")
    roles = (layout["mapping"] or {}) | {"ignored": layout["ignored_columns"]}
    columns = [f"{role}: {_some(names)}" for role, names in roles.items() if names]
    say(f"{name} ({', '.join(filter(None, how))}) {'; '.join(columns)}".rstrip())


def _some(names: str | list[str]) -> str:
    if isinstance(names, str):
        return names
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _preview(client: Client, project: str, file: LocalFile, options: Json) -> Json:
    """Only the start of a long file is sent, unless the server needs to read past that."""
    if file.size > OPENING_BYTES:
        with suppress(Refused):
            preview = _ask(client, project, replace(file, size=OPENING_BYTES), options)
            if preview["fraction_read"] < 1:
                preview["fraction_read"] *= OPENING_BYTES / file.size
                return preview
    return _ask(client, project, file, options)


def _ask(client: Client, project: str, file: LocalFile, options: Json) -> Json:
    upload = f"{project}/uploads/{file.send(client, f'{project}/uploads', {})['id']}"
    try:
        return client.send("POST", f"{upload}/preview", params=options)
    finally:
        client.send("DELETE", upload)


def _say_rows(rows: list[Json]) -> None:
    pairs = [row | {"tags": ", ".join(row["tags"])} for row in rows if not row["error"]]
    names = ("line", "anchor", "positive", "negative", "tags")
    if filled := [name for name in names if any(pair[name] for pair in pairs)]:
        say_table(filled, ([pair[name] for name in filled] for pair in pairs))
    for row in rows:
        if row["error"]:
            say(f"Rejected, line {row['line']}: {with_flags(row['message'])} ({row['error']})")
