"""Count one query's votes for every k from a single list of neighbours."""

from typing import NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.lanes import (
    LAST_PLACE,
    as_bytes,
    at_most,
    count_bits,
    first_bits,
    load,
    store,
)
from knnflow.method.kernel.sorting import WIDTH, Pairs, RowArray, count_below

ALL_VOTES = 2**62  # votes are whole numbers, so the order of adding them cannot matter
VOTES_PER_TIE = round(1 / TIE)
MASK = 64  # candidates that one integer has bits for
MOST_MASKS = 3  # more candidates than these hold are sorted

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
    places: NDArray[np.int8]  # of the candidates, if they are few
    masks: IntArray  # of those in one class


def empty_ballot(ks: IntArray, n_classes: int, n_rows: int) -> Ballot:
    """Allocate a ballot in which up to `n_rows` may vote."""
    return Ballot(
        ks,
        tally=np.empty(n_classes, np.int64),
        weights=np.ones((2, n_rows), np.int64),
        places=np.zeros(MOST_MASKS * MASK, np.int8),
        masks=np.empty(MOST_MASKS, np.int64),
    )


@inlined
def call_clear_votes(
    ballot: Ballot, rules: VoteRules, pairs: Pairs, size: int, margin: float, winners: ClassArray
) -> bool:
    """Write weightings x ks of winners if the unsorted candidates leave no doubt, and say if so.

    That is so when they are of one class. It is so too when they are of two, and for every k the
    k nearest stand more than `margin` apart from the rest and give one class a clear lead. An
    infinite margin allows only the first. Whatever is tied or close is left to `count_votes`.
    """
    rows, classes, ks = pairs.items[0], pairs.items[1], ballot.ks
    low = high = rules.labels[rows[0]]
    for i in range(size):
        classes[i] = label = rules.labels[rows[i]]
        low, high = min(low, label), max(high, label)
    if low == high:
        winners[:] = low
        return True
    if size > len(ballot.places) or ks[-1] >= LAST_PLACE or margin == np.inf:
        return False
    n_masks, of_low = -(-size // MASK), ballot.masks
    for m in range(n_masks):
        some, present = load(classes, m * MASK, MASK), first_bits(size - m * MASK)
        of_low[m] = at_most(some, low) & present
        if at_most(some, high - 1) & present != of_low[m]:
            return False

    # Each candidate's last possible place. The margin is doubled, as adding it rounds again.
    for at in range(0, size, WIDTH):
        store(ballot.places, at, as_bytes(count_below(pairs.keys, 0, size, at, 2 * margin)))
    by_class = len(rules.class_weights) > 0
    low_weight = rules.class_weights[low] if by_class else 1.0
    high_weight = rules.class_weights[high] if by_class else 1.0
    is_clear = True
    for j in range(len(ks)):
        k, n_voters, n_low = min(ks[j], size), 0, 0
        for m in range(n_masks):
            voters = at_most(load(ballot.places, m * MASK, MASK), np.int8(k))
            n_voters += count_bits(voters & first_bits(size - m * MASK))
            n_low += count_bits(voters & of_low[m])
        lead = n_low * low_weight - (n_voters - n_low) * high_weight
        is_clear &= (n_voters == k) & (abs(lead) > 2 * LAST_PLACE * TIE)
        for w in range(len(winners)):
            winners[w, j] = low if lead > 0 else high
    return is_clear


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
    """Write each k's winner among sorted rows. Leave the last k's tally, and give its voters."""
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
