"""Checks that find pairs which are bad to train on, and tag them.

Only `models`, `schemas`, `service` and `routes` are light. The rest load NumPy, and so are
imported by the job when it runs.
"""
