"""From the names that people give for a project, dataset or tag to what the API takes."""

from collections.abc import Sequence
from typing import Annotated
from unicodedata import normalize

import typer

from cli.client import Client, Json, Refused
from cli.local import PROJECT
from cli.terminal import CommandFailed, tell

ProjectName = Annotated[
    str, typer.Option("--project", envvar="FEEDLINE_PROJECT", help="The project's slug.")
]
DatasetName = Annotated[
    str | None, typer.Option("--dataset", help="Its name or id; else the project's default one.")
]
DEFAULT_PROJECT = PROJECT


def dataset_path(client: Client, project: str, dataset: str | None, *, create: bool = False) -> str:
    """With `create`, a project or named dataset that is missing is made."""
    found = _project(client, project, create)
    datasets = f"/api/v1/projects/{found['owner_slug']}/{found['slug']}/datasets"
    if dataset is None:
        return f"{datasets}/{found['default_dataset_id']}"
    known = client.get(datasets)["data"]
    if create and not dataset.isdecimal() and not _named(known, dataset):
        known = [client.post(datasets, {"name": dataset})]
        tell(f"Made the dataset {dataset!r}.")
    return f"{datasets}/{_id_of(known, dataset, 'dataset')}"


def tag_ids(client: Client, dataset: str, names: Sequence[str]) -> list[int]:
    """`dataset` is a path. Each name may be an id."""
    known = client.get(f"{dataset}/tags")["data"] if names else []
    return [_id_of(known, name, "tag") for name in names]


def _project(client: Client, name: str, create: bool) -> Json:
    known = list(client.pages("/api/v1/projects"))
    for project in known:
        if name in (project["slug"], f"{project['owner_slug']}/{project['slug']}"):
            return project
    if not create:
        raise _unknown("project", name, [project["slug"] for project in known])
    try:
        project = client.post("/api/v1/projects", {"slug": name})
    except Refused as refusal:
        if refusal.body["error"] != "invalid_request":
            raise
        rule = "name a new project with up to 64 of a-z, 0-9, - and _, such as help-centre"
        raise typer.BadParameter(rule, param_hint="--project") from None
    tell(f"Made the project {name!r}.")
    return project


def _id_of(known: list[Json], name: str, kind: str) -> int:
    for entry in _named(known, name) or [entry for entry in known if str(entry["id"]) == name]:
        return int(entry["id"])
    raise _unknown(kind, name, [entry["name"] for entry in known])


def _named(known: list[Json], name: str) -> list[Json]:
    wanted = normalize("NFD", name.strip()).casefold()
    return [entry for entry in known if normalize("NFD", entry["name"]).casefold() == wanted]


def _unknown(kind: str, name: str, names: list[str]) -> CommandFailed:
    choice = f"Pick one of: {', '.join(names[:30])}." if names else "There are none yet."
    return CommandFailed(f"There is no {kind} {name!r}. {choice}")
