"""Feedline beside Label Studio and Arize Phoenix, on the same inputs. Run by `make bench-peers`."""
