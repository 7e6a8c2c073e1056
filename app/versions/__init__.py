"""Frozen versions of a dataset, and their exports."""
