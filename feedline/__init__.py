"""The Python client of Feedline. It needs only httpx, and loads nothing of the server.

Its modules import each other relatively, since they are also installed as `feedline_client`.
"""

from .client import Client
from .datasets import Dataset
from .errors import FeedlineError
from .jobs import Job
from .sender import Undelivered

__all__ = ["Client", "Dataset", "FeedlineError", "Job", "Undelivered"]
