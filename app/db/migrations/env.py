"""Alembic runs this. The caller gives the connection, and owns its transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
