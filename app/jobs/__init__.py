"""Durable background work: the job row is both the truth and the outbox."""
