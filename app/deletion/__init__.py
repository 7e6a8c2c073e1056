"""Deleting datasets, projects and ranges of spans, and erasing a person from every feature."""
