"""The search on one core, in ms per split"""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peer import fastest_engines, score_split
from benchmarks.problems import ODD_COUNTS, Problem, public_table, synthetic, wisconsin
from benchmarks.timing import heading, line, seconds
from knnflow.method.search import Search

CHUNK = 250
PEER_SECONDS = 2


def compare(problems: Mapping[str, Problem | None], *, most_seconds: float = np.inf) -> None:
    """Time a chunk of splits, or as many as fit in `most_seconds`, and the peer on a few."""
    heading("Table", "Rows x columns", "Peer", "knnflow", "Ratio", "Largest gap in error")
    for name, problem in problems.items():
        if problem is None:
            line(name, "not found: set TABLES to its folder", "", "", "", "")
            continue
        with threadpool_limits(1):
            peer, ours, gap = _time_both(problem, most_seconds)
        shape = "{:,} x {:,}".format(*problem.values.shape)
        line(name, shape, peer * 1000, ours * 1000, f"{peer / ours:.1f}x", f"{gap:.4f}")


def _time_both(problem: Problem, most_seconds: float) -> tuple[float, float, float]:
    def search(n_splits: int) -> np.ndarray:
        ours = Search(problem.values, problem.labels, problem.grid, vote_ties="nearest")
        return ours.score(map(problem.splitter().draw, range(n_splits))).by_objective["error"]

    draw = problem.splitter().draw
    engines, first = fastest_engines(problem, draw(0)), []
    once = seconds(lambda: first.append(score_split(problem, draw(0), engines)))
    splits = [draw(number) for number in range(int(np.clip(PEER_SECONDS / once, 1, CHUNK)))]
    peer = seconds(lambda: [score_split(problem, s, engines) for s in splits]) / len(splits)

    gap = np.abs(search(1)[0] - first[0]).max()
    n_splits = int(np.clip(most_seconds / seconds(lambda: search(1)), 2, CHUNK))
    return min(peer, once), seconds(lambda: search(n_splits)) / n_splits, gap


def run() -> None:
    compare(
        {
            "Wisconsin": wisconsin(),
            "wide, synthetic": synthetic(200, 20_000, [5, 10, 20, 50, 100, 200, 500, 1000]),
            "satellite": public_table("satellite", "classes", range(3, 37, 3)),
            "letter": public_table("letter", "lettr", range(2, 17, 2)),
            "tall, synthetic": synthetic(20_000, 30, ODD_COUNTS),
        }
    )
