"""How long the harness waits before it calls something stuck: ample for a very busy machine."""

import time

from tests.support.servers import eventually

PATIENCE_SECONDS = 300


def patiently(check, ignoring=()):
    """Looks seldom, so that the watching does not starve what is watched."""
    return eventually(lambda: time.sleep(0.05) or check(), PATIENCE_SECONDS, ignoring)
