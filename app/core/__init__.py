"""Settings, database, errors, routing, paging and file storage. Knows no feature."""
