"""The database: connections, tables, what its two dialects spell differently, and migrations."""
