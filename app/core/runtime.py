"""What one process needs to reach Feedline's data."""

from functools import cached_property

from app.core.settings import Settings
from app.core.storage import Storage
from app.db.engine import Database


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.db = Database(settings)

    @cached_property
    def storage(self) -> Storage:
        return Storage(self.settings, self.db)
