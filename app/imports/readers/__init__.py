"""One reader per format. Each turns a file into `Records` and knows nothing of pairs."""
