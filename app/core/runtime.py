"""What one process needs to reach Feedline's data."""

import stat
from functools import cached_property

from app.core.settings import Settings
from app.core.storage import Storage
from app.db.engine import Database
from app.db.scratch import keep_scratch_in


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.db = Database(settings)
        keep_scratch_in(settings.home)
        # This host's copies of stored files. They hold users' texts, and `home` may be open to all.
        self.cache = settings.home / "cache"
        self.cache.mkdir(exist_ok=True)
        if self.cache.stat().st_mode & stat.S_IRWXO:
            self.cache.chmod(0o700)

    @cached_property
    def storage(self) -> Storage:
        return Storage(self.settings, self.db)
