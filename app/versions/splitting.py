"""Which side of the split a pair is on. Changing this would move anchors between versions."""

from xxhash import xxh3_64_intdigest

from app.datasets.names import fold


def is_eval(anchor: str, eval_fraction: float) -> bool:
    """It depends on the anchor alone, so raising the fraction only moves anchors to `eval`."""
    if not eval_fraction:
        return False
    bare = "".join(fold(anchor).split())
    return xxh3_64_intdigest(bare.encode()) < eval_fraction * 2**64
