"""How the peers' processes time a product."""

import statistics
import time
from collections.abc import Callable

SAMPLES = 100


def median_seconds(
    product: Callable[[], object], rows: int, meet: Callable[[], None] = lambda: None
) -> float:
    """Small products are timed in batches, so that the clock and the ranks' meeting cost the peer nothing."""
    batch = max(1, 200_000 // rows)
    seconds = []
    for _ in range(SAMPLES):
        meet()
        start = time.perf_counter()
        for _ in range(batch):
            product()
        meet()
        seconds.append((time.perf_counter() - start) / batch)
    return statistics.median(seconds)
