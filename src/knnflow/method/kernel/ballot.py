"""Count one query's votes for every k from a single sorted list of neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import inlined

ClassArray = NDArray[np.int16]


class Ballot(NamedTuple):
    """The rules of the vote, and room to count it."""

    ks: IntArray  # rising
    labels: IntArray  # of the reference rows, in their layout's order
    nearest_wins: bool  # whether a tie goes first to the class with the nearest voter
    precedence: IntArray  # per class; the highest takes any tie that is left
    tally: FloatArray  # per class


@inlined
def count_votes(
    ballot: Ballot,
    distances: FloatArray,
    rows: IntArray,
    squared: bool,
    by_distance: bool,
    winners: ClassArray,
) -> int:
    """Write each k's winner, leave the last k's votes in the tally, and return its voters."""
    labels, tally = ballot.labels, ballot.tally
    tied = (1 + TIE) ** 2 if squared else 1 + TIE
    for label in range(len(tally)):
        tally[label] = 0
    voters, leader, most, second = 0, 0, 0.0, 0.0
    for j, k in enumerate(ballot.ks):
        farthest = distances[min(k, len(distances)) - 1] * tied
        while voters < len(distances) and distances[voters] <= farthest:
            label = labels[rows[voters]]
            tally[label] += vote_weight(distances, voters, squared) if by_distance else 1.0
            votes = tally[label]
            second = second if label == leader else max(second, min(votes, most))
            leader = label if votes > most else leader
            most = max(most, votes)
            voters += 1
        enough = most * (1 - TIE)
        winners[j] = (
            leader if second < enough else _break_tie(ballot, distances, rows, voters, enough, tied)
        )
    return voters


@inlined
def vote_weight(distances: FloatArray, voter: int, squared: bool) -> float:
    """Weigh by inverse distance. As in scikit-learn, exact matches outvote all others."""
    if distances[voter] == distances[0]:
        return 1.0
    ratio = distances[0] / distances[voter]
    return float(np.sqrt(ratio) if squared else ratio)


@inlined
def _break_tie(
    ballot: Ballot, distances: FloatArray, rows: IntArray, voters: int, enough: float, tied: float
) -> int:
    winner, farthest = -1, np.inf
    for voter in range(voters):
        if distances[voter] > farthest:
            break
        label = ballot.labels[rows[voter]]
        if ballot.tally[label] < enough:
            continue
        if winner < 0 and ballot.nearest_wins:
            farthest = distances[voter] * tied
        if winner < 0 or ballot.precedence[label] > ballot.precedence[winner]:
            winner = label
    return winner
