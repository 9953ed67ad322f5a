"""Rows that belong together: by a declared group, by a repeated id, or as copies.

A *link* gives each row a key. Rows with the same key belong together; -1 links to nothing.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.reading.cells import read_ids
from knnflow.data.reading.table import Table
from knnflow.method.arrays import BoolArray, IntArray


def read_groups(table: Table, position: int, pattern: str | None) -> pa.Array:
    """Read the declared groups, cutting each out of its cell with the config's `pattern`."""
    cells = read_ids(table.columns[position])
    if not pattern:
        return cells
    expression = re.compile(pattern)
    encoded = cells.dictionary_encode()
    groups = []
    for cell in encoded.dictionary.to_pylist():
        found = expression.search(cell)
        if not found or not found[1]:
            problem = "does not match data.group_pattern.\nCorrect the cell or the pattern."
            raise table.cell_error(cells.index(cell).as_py(), position, problem)
        groups.append(found[1])
    return pa.array(groups, pa.string()).take(encoded.indices)


def link_by(ids: pa.Array) -> IntArray:
    """Link the rows that share an id, in any letter case, numbering ids as they appear."""
    keys = pc.utf8_lower(ids).dictionary_encode().indices.fill_null(-1)
    return np.asarray(keys.to_numpy(), dtype=np.int64)


def is_linked(link: IntArray) -> BoolArray:
    """Mark the rows that share their key with another."""
    return np.asarray((link >= 0) & (np.bincount(link + 1)[link + 1] > 1))


def first_of_group(links: Sequence[IntArray], rows: int) -> IntArray:
    """Follow all links transitively, and return the position of each group's first row."""
    positions = np.arange(rows)
    firsts = [_first_with_key(link) for link in links if is_linked(link).any()]
    if len(firsts) < 2:
        return firsts[0] if firsts else positions
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.tile(positions, len(firsts)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(rows, rows))
    return _first_with_key(connected_components(graph, directed=False)[1])


def _first_with_key(link: IntArray) -> IntArray:
    _, first, inverse = np.unique(link, return_index=True, return_inverse=True)
    return np.where(link >= 0, first[inverse], np.arange(len(link)))


def name_groups(first: IntArray, rows: IntArray, declared: pa.Array | None) -> pa.Array:
    """Name each group after its first row: by that row's declared group, or else its number."""
    names = pc.binary_join_element_wise("row ", pa.array(rows).cast(pa.string()), "")
    return (names if declared is None else pc.coalesce(declared, names)).take(first)
