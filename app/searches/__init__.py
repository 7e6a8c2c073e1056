"""Retrieval events, their reviews, and promoting those to pairs."""
