"""Definitions, and the annotations and corrections that people put on spans."""
