"""Full-text search over a dataset's passages."""
