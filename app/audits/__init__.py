"""Checks that find pairs which are bad to train on, and tag them.

`minhash`, `similarity` and `checks` load NumPy and rapidfuzz, so only a running job imports them.
"""
