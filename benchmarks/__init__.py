"""Timings of the running product. `python -m benchmarks --help` tells how to run them."""
