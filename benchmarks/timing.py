"""A stopwatch, and lines of a Markdown table."""

import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Give the least wall-clock time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def heading(*titles: str) -> None:
    """Start a table."""
    line(*titles)
    print("|---" * len(titles) + "|")


def line(*cells: object) -> None:
    """Print a line, with times and ratios to about three digits."""
    texts = (
        f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}"
        if isinstance(cell, float)
        else cell
        for cell in cells
    )
    print("| " + " | ".join(map(str, texts)) + " |", flush=True)
