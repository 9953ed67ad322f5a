"""The memory and time that a job asks a scheduler for.

The rates are a few times those measured in docs/performance.md, and a retry doubles the request.
"""

import json
from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from knnflow.pipeline.plan import Plan

BASE_MB, BASE_MINUTES = 700, 10
BYTES_PER_VALUE = 120  # the table, with the copies that ranking and the search make
BYTES_PER_RESULT = 150  # one cell of one split, on its way to Parquet
SECONDS_PER_TERM = 2e-10  # one feature of one pair of rows
SECONDS_PER_VALUE = 2e-8  # ranking, imputing and scaling
SECONDS_PER_VOTE = 3e-7  # per neighbour of a row at one feature count
LOADING_SECONDS_PER_VALUE = 1e-5
AUTO_COUNTS, AUTO_KS, AUTO_LARGEST_K, AUTO_LARGEST_COUNT = 14, 10, 101, 2000


class Needs(NamedTuple):
    """What one attempt at a job is given."""

    mem_mb: int
    runtime: int  # minutes


def resources_of(plan: Plan, stage: str) -> dict[str, Callable[..., int]]:
    """Give the functions that Snakemake calls as it submits one of a stage's jobs."""
    return {
        "mem_mb": lambda wildcards, attempt: estimate(plan, stage).mem_mb << (attempt - 1),
        "runtime": lambda wildcards, attempt: estimate(plan, stage).runtime << (attempt - 1),
    }


def estimate(plan: Plan, stage: str) -> Needs:
    """Work out a stage's needs from the table's size and the chunk's."""
    search, checks = plan.config.search, plan.config.checks
    rows, columns = _table_shape(plan, stage)
    counts = (
        [AUTO_LARGEST_COUNT] * AUTO_COUNTS if search.n_features == "auto" else search.n_features
    )
    ks = [AUTO_LARGEST_K] * AUTO_KS if search.k == "auto" else search.k
    sweeps = len(search.scaling) * len(search.ranking) * len(search.distance)
    cells = sweeps * len(search.weights) * len(counts) * len(ks)

    scored = rows * search.fraction
    terms = scored * (rows - scored) * (min(max(counts), columns) + 2 * len(counts))
    votes = scored * len(counts) * max(ks)
    per_sweep = terms * SECONDS_PER_TERM + votes * SECONDS_PER_VOTE
    per_sweep += rows * columns * SECONDS_PER_VALUE * (20 if "mrmr" in search.ranking else 1)
    chunk = min(search.chunk_size, search.splits)
    n_sweeps, splits_held = {
        "search": (sweeps * chunk, chunk),
        "aggregate": (0, chunk),
        "nested": (sweeps * search.splits * checks.chunk_size, search.splits),
        "permutations": (sweeps * search.splits * checks.chunk_size, search.splits),
        "fit_model": (plan.config.select.review_splits, 0),
    }.get(stage, (2 + len(plan.config.compare), 0))

    memory = rows * columns * BYTES_PER_VALUE + splits_held * cells * BYTES_PER_RESULT
    seconds = rows * columns * LOADING_SECONDS_PER_VALUE + n_sweeps * per_sweep
    return Needs(BASE_MB + ceil(memory / 2**20), BASE_MINUTES + ceil(seconds / 60))


def _table_shape(plan: Plan, stage: str) -> tuple[float, float]:
    """Give the clean table's shape, or a guess from the files' size before there is one."""
    shape = plan.results / "clean/table.json"
    if stage not in plan.tables and shape.exists():
        table = json.loads(shape.read_text())
        return table["rows"], table["features"]
    tables = [
        *plan.tables["load_and_clean"],
        *(plan.tables["predict"] if stage == "predict" else []),
    ]
    packed = (".gz", ".xlsx", ".ods", ".parquet")
    size = sum(p.stat().st_size * (4 if p.suffix in packed else 1) for p in tables if p.exists())
    return max(size / 4 / 30, 1000), 30
