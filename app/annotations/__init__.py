"""Definitions, annotations and corrections, and the span and log details that show them."""
