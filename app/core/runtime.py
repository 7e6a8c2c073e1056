"""What one process needs to reach Feedline's data."""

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

    @cached_property
    def storage(self) -> Storage:
        return Storage(self.settings, self.db)
