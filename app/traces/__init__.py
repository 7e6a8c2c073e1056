"""Spans and evaluator outputs, and OTLP. Routes that touch annotations too are in that feature."""
