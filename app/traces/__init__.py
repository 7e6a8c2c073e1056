"""Spans, logs and evaluator outputs, and OTLP."""
