"""Projects, and finding a project, dataset or tag by the name that people give for it."""

import os
from collections.abc import Iterator, Sequence
from unicodedata import normalize

from .connection import Connection, log
from .encoding import segment
from .errors import FeedlineError, Json, failure
from .results import Result
from .sender import Sender

PROJECTS = "/api/v1/projects"
DEFAULT_PROJECT = "default"

NameOrId = str | int


class Project(Result):
    owner_slug: str
    slug: str
    default_dataset_id: int


class ProjectCalls:
    connection: Connection

    def projects(self) -> Iterator[Project]:
        return map(Project, self.connection.pages(PROJECTS))

    def create_project(self, slug: str) -> Project:
        """Make a project and its default dataset, unless it is there."""
        return _create_project(self.connection, slug)


class DatasetAddress:
    """A dataset's names, looked up on first use. The areas of `Dataset` build on it."""

    def __init__(
        self, connection: Connection, sender: Sender, name: NameOrId | None, project: str | None
    ) -> None:
        self.connection, self._sender, self._name = connection, sender, name
        self.project = project or os.environ.get("FEEDLINE_PROJECT") or DEFAULT_PROJECT
        self._found_project: Project | None = None
        self._path: str | None = None
        self._made: list[tuple[str, str]] = []  # the path and name of each that it had to make

    def __repr__(self) -> str:
        return f"Dataset({self._name!r}, project={self.project!r})"

    @property
    def id(self) -> int:
        return int(self.path().rpartition("/")[2])

    def path(self, *, create: bool = False) -> str:
        """Its path in the API. With `create`, a missing project or named dataset is made."""
        if self._path is None:
            self.connection.before_write()  # a background write may be about to make it
            datasets = f"{self.project_path(create=create)}/datasets"
            self._path = f"{datasets}/{self._find_dataset(datasets, create)}"
        return self._path

    def project_path(self, *, create: bool = False) -> str:
        if "/" in self.project and isinstance(self._name, int):  # all that a `feedback` key can use
            owner, _, slug = self.project.partition("/")
        else:
            project = self._find_project(create)
            owner, slug = project.owner_slug, project.slug
        return f"{PROJECTS}/{segment(owner)}/{segment(slug)}"

    def tag_ids(self, tags: NameOrId | Sequence[NameOrId] | None) -> list[int]:
        """The ids of tags that are given by name or by id."""
        wanted = [tags] if isinstance(tags, str | int) else list(tags or ())
        by_name = any(isinstance(tag, str) for tag in wanted)
        known = self.connection.get(f"{self.path()}/tags")["data"] if by_name else []
        return [tag if isinstance(tag, int) else _id_of(known, tag, "tag") for tag in wanted]

    def _find_project(self, create: bool) -> Project:
        if self._found_project:
            return self._found_project
        try:
            known = [Project(project) for project in self.connection.pages(PROJECTS)]
        except FeedlineError as error:
            if error.code != "forbidden":
                raise
            fix = 'Give the dataset\'s id and its owner: dataset(7, project="OWNER/PROJECT").'
            raise failure(error.code, f"This key cannot look up names. {fix}", 403) from None
        for project in known:
            if self.project in (project.slug, f"{project.owner_slug}/{project.slug}"):
                break
        else:
            if not create or "/" in self.project:
                raise _unknown("project", self.project, [project.slug for project in known])
            project = _create_project(self.connection, self.project)
            log.info("Made the project %r.", self.project)
            if self.project != DEFAULT_PROJECT:
                path = f"{PROJECTS}/{segment(project.owner_slug)}/{project.slug}"
                self._made.append((path, project.slug))
        self._found_project = project
        return project

    def _find_dataset(self, datasets: str, create: bool) -> int:
        name = self._name
        if name is None:
            return self._find_project(create).default_dataset_id
        if isinstance(name, int):
            return name
        known = self.connection.get(datasets)["data"]
        if create and not name.isdecimal() and not _named(known, name):
            try:
                made = self.connection.send("POST", datasets, {"name": name}, repeatable=True)
                log.info("Made the dataset %r.", name)
                self._made.append((f"{datasets}/{made['id']}", made["name"]))
                return int(made["id"])
            except (
                FeedlineError
            ):  # another client, or a try whose answer was lost, may have made it
                if not _named(known := self.connection.get(datasets)["data"], name):
                    raise
        return _id_of(known, name, "dataset")


def _create_project(connection: Connection, slug: str) -> Project:
    return Project(connection.send("POST", PROJECTS, {"slug": slug}, repeatable=True))


def _id_of(known: list[Json], name: str, kind: str) -> int:
    for entry in _named(known, name) or [entry for entry in known if str(entry["id"]) == name]:
        return int(entry["id"])
    raise _unknown(kind, name, [entry["name"] for entry in known])


def _named(known: list[Json], name: str) -> list[Json]:
    wanted = normalize("NFD", name.strip()).casefold()
    return [entry for entry in known if normalize("NFD", entry["name"]).casefold() == wanted]


def _unknown(kind: str, name: str, names: list[str]) -> FeedlineError:
    choice = f"Pick one of: {', '.join(names[:30])}." if names else "There are none yet."
    return failure("not_found", f"There is no {kind} {name!r}. {choice}", 404)
