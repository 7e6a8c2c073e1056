"""The Python client of Feedline."""
