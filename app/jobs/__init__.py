"""Durable background work: the job row is both the truth and the outbox."""

from app.jobs import observation as observation  # it listens from the moment it is imported
