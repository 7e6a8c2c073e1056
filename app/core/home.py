"""Where the data folder is. Apart from `settings`, so that client commands start quickly."""

import os
from pathlib import Path


def home_folder() -> Path:
    return Path(os.environ.get("FEEDLINE_HOME") or "~/.feedline").expanduser().absolute()
