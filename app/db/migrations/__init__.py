"""The database schema and how it changes, by Alembic."""
