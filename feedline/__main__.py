"""The entry point of the `feedline` command."""

import sys
from pathlib import Path


def main() -> None:
    """Put the server's packages first on the path, ahead of any `app` or `tasks` of the user's."""
    package = Path(__file__).parent
    installed, checkout = package / "_server", package.parent
    sys.path.insert(0, str(installed if installed.is_dir() else checkout))

    from cli.main import main as command

    command()


if __name__ == "__main__":
    main()
