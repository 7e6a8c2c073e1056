"""Annotation queues: lists of spans that reviewers work through, each item as often as asked."""
