"""The passages of a dataset that no pair need have: what a retriever really searches."""
