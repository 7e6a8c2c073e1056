"""Durable background work: the job table is the record, and a transactional outbox."""

from app.jobs import observation as observation  # it listens from the moment it is imported
