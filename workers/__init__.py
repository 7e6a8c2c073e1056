"""The Celery workers that run jobs."""
