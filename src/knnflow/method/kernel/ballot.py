"""Count one query's votes for every k from a single sorted list of neighbours."""

from typing import NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.sorting import RowArray

ALL_VOTES = 2**62  # votes are whole numbers, so the order of adding them cannot matter
VOTES_PER_TIE = round(1 / TIE)

ClassArray = NDArray[np.uint16]


class VoteRules(NamedTuple):
    """The reference rows' classes, what their votes are worth, and how ties are settled."""

    labels: ClassArray  # in the layout's order
    class_weights: FloatArray  # none above 1; empty if all votes count alike
    nearest_wins: bool  # whether a tie goes first to the class with the nearest voter
    precedence: IntArray  # per class; the highest takes any tie that is left


class Ballot(NamedTuple):
    """The votes to hold, and room to count them."""

    ks: IntArray  # rising
    tally: IntArray  # per class
    weights: IntArray  # a row of ones, and a row for any other weights


@inlined
def count_votes(
    ballot: Ballot,
    rules: VoteRules,
    distances: FloatArray,
    rows: RowArray,
    squared: bool,
    by_distance: bool,
    winners: ClassArray,
) -> int:
    """Write each k's winner, leave the last k's votes in the tally, and return its voters."""
    labels, tally = rules.labels, ballot.tally
    tied = (1 + TIE) ** 2 if squared else 1 + TIE
    by_class = len(rules.class_weights) > 0
    weights = ballot.weights[uintp(by_distance or by_class)]
    for voter in range(len(distances) * by_distance):
        # As in scikit-learn, exact matches outvote all others.
        ratio = 1.0 if distances[voter] == distances[0] else distances[0] / distances[voter]
        weights[voter] = (np.sqrt(ratio) if squared else ratio) * (ALL_VOTES / len(distances))
    for voter in range(len(distances) * by_class):
        whole = weights[voter] if by_distance else ALL_VOTES // len(distances)
        weights[voter] = whole * rules.class_weights[labels[rows[voter]]]
    tally[:] = 0
    voters, leader, most, second = 0, 0, 0, 0
    for j in range(len(ballot.ks)):
        stop = min(ballot.ks[j], len(distances))
        farthest = distances[uintp(stop - 1)] * tied
        while stop < len(distances) and distances[uintp(stop)] <= farthest:
            stop += 1
        while voters < stop:
            label = labels[rows[uintp(voters)]]
            tally[label] += weights[uintp(voters)]
            votes = tally[label]
            second = max(second, min(votes, most) * (label != leader))
            leader += (label - leader) * (votes > most)
            most = max(most, votes)
            voters += 1
        enough = most - most // VOTES_PER_TIE
        winners[j] = (
            leader
            if second < enough
            else _break_tie(rules, tally, distances[:voters], rows, enough, tied)
        )
    return voters


@inlined
def _break_tie(
    rules: VoteRules,
    tally: IntArray,
    distances: FloatArray,
    rows: RowArray,
    enough: int,
    tied: float,
) -> int:
    winner, farthest = -1, np.inf
    for voter in range(len(distances)):
        if distances[voter] > farthest:
            break
        label = rules.labels[rows[voter]]
        if tally[label] < enough:
            continue
        if winner < 0 and rules.nearest_wins:
            farthest = distances[voter] * tied
        if winner < 0 or rules.precedence[label] > rules.precedence[winner]:
            winner = label
    return winner


@compiled
def count_mistakes(predicted: ClassArray, truth: IntArray, mistakes: IntArray) -> None:
    """Add the wrong answers in queries x cells to true classes x cells."""
    for query in range(len(truth)):
        label, answers, wrong = truth[query], predicted[query], mistakes[truth[query]]
        for cell in range(len(answers)):
            wrong[cell] += answers[cell] != label
