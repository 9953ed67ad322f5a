"""How a stage's splits, folds or repeats are shared out among jobs.

A chunk named "250-500" holds the numbers from 250 to 499. Where only the table can tell how many
there are, "2-of-4" holds the second quarter of them.
"""

import re
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

CHUNK = r"\d+-(?:of-)?\d+"
MOST_PARTS = 8


class FanOut(NamedTuple):
    """The work to share out: how much, if that is known yet, and how much to a job, if set."""

    total: int | None
    size: int | None = None
    largest: int = 10**9  # a size that is chosen to suit the workers stays within this

    def chunks(self, done: Iterable[str], workers: int) -> list[str]:
        """Name the chunks, keeping those that are `done` wherever they fit."""
        if self.total is None:
            parts = (int(name.split("-")[-1]) for name in done if "of" in name)
            n_parts = next(parts, min(workers, MOST_PARTS))
            return [f"{part}-of-{n_parts}" for part in range(1, n_parts + 1)]
        size = self.size or min(ceil(self.total / workers), self.largest)
        kept = (numbers_in(name, 0) for name in done if "of" not in name)
        stops = {chunk.start: chunk.stop for chunk in kept if chunk.stop <= self.total}
        names, start = [], 0
        for edge in [*sorted(stops), self.total]:
            while start < edge:
                stop = stops.get(start, min(start + size, edge))
                names.append(f"{start}-{stop}")
                start = stop
        return names


def numbers_in(chunk: str, total: int) -> range:
    """Give the numbers that a chunk holds. Only a part needs to know the `total`."""
    first, last = map(int, re.findall(r"\d+", chunk))
    if "of" not in chunk:
        return range(first, last)
    return range(total * (first - 1) // last, total * first // last)
