"""The part of the progress bar that each phase of an audit has."""

_BOUNDS = {
    "reading": (0.0, 0.8),
    "matching": (0.8, 0.85),
    "comparing": (0.85, 0.95),
    "tagging": (0.95, 1.0),
}


def progress(phase: str, done: int, total: int) -> tuple[str, int, int, float]:
    """The arguments of `JobRun.report` and `Step.progress`."""
    start, end = _BOUNDS[phase]
    return phase, done, total, start + (end - start) * done / total
