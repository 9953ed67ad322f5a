"""Votes that fall linearly with distance, and each row's total over several distances."""

from numpy import uintp

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled


@compiled
def cast_votes(
    neighbours: IntArray,
    distances: FloatArray,
    n_voters: IntArray,
    even_shares: FloatArray,
    labels: IntArray,
    ks: IntArray,
    weights: FloatArray,
    shares: FloatArray,
    voter_shares: FloatArray,
) -> None:
    """Add each k's vote to `shares` (ks x queries x classes), and by weight to `voter_shares`.

    A vote falls to nothing at the (k+1)-th neighbour, so rows that tie with that one need no
    rule. If the nearest ties with it too, all the tied rows vote alike. There may be more of
    those than are listed: `n_voters` counts them, and `even_shares` is their vote.
    """
    listed = neighbours.shape[1]
    for query in range(len(neighbours)):
        rows, reach = neighbours[query], distances[query]
        n_nearest = 1
        while n_nearest < listed and reach[n_nearest] <= reach[0] * (1 + TIE):
            n_nearest += 1
        for j in range(len(ks)):
            k, tally = min(ks[j], listed - 1), shares[j, query]
            if n_nearest == listed:
                for label in range(len(tally)):
                    tally[label] += even_shares[query, label]
                for i in range(listed):
                    voter_shares[query, i] += weights[j] / n_voters[query]
                continue
            edge, total = reach[k], 0.0
            while k > 0 and reach[k - 1] * (1 + TIE) >= edge:
                k -= 1
            for i in range(k):
                total += edge - reach[i]
            unit = 1 / total if k else 1 / n_nearest
            for i in range(k if k else n_nearest):
                vote = (edge - reach[i]) * unit if k else unit
                tally[uintp(labels[uintp(rows[i])])] += vote
                voter_shares[query, i] += weights[j] * vote


@compiled
def list_voters(
    rows: IntArray,
    shares: FloatArray,
    totals: FloatArray,
    n_voters: IntArray,
    listed_rows: IntArray,
    listed_shares: FloatArray,
) -> None:
    """Add up the shares of each query's repeated rows, and list the largest totals first.

    `totals` has room for every reference row. It and the last three start at zero.
    """
    room = listed_rows.shape[1]
    for query in range(len(rows)):
        for i in range(rows.shape[1]):
            totals[uintp(rows[query, i])] += shares[query, i]
        best_rows, best = listed_rows[query], listed_shares[query]
        for i in range(rows.shape[1]):
            row = rows[query, i]
            total, totals[uintp(row)] = totals[uintp(row)], 0
            place = min(n_voters[query], room)
            n_voters[query] += total > 0
            while place > 0 and best[place - 1] < total:
                if place < room:
                    best_rows[place], best[place] = best_rows[place - 1], best[place - 1]
                place -= 1
            if place < room and total > 0:
                best_rows[place], best[place] = row, total
