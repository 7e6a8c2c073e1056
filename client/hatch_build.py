"""Builds `feedline_client` from the files of the `feedline` package, less the command."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ClientFiles(BuildHookInterface):
    def initialize(self, version, build_data):
        if Path(self.root, "feedline_client").is_dir():  # a source archive holds them already
            return
        repository = Path(self.root).parent
        package = repository / "feedline"
        files = {*package.rglob("*.py"), package / "py.typed"} - {package / "__main__.py"}
        for file in sorted(files):
            name = Path("feedline_client", file.relative_to(package))
            build_data["force_include"][str(file)] = name.as_posix()
        build_data["force_include"][str(repository / "LICENSE")] = "feedline_client/LICENSE"
