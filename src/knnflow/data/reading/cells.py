"""Cells as text: which are missing, and which are alike."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from knnflow.method.arrays import BoolArray, IntArray

_EXCEL_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #nv #wert! #valeur!"
MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "n.a", "nan", "<na>", "null", "?", *_EXCEL_ERRORS.split()]
)
# Among words these are values like any other: "none" beside "mild", "-" beside "+".
MISSING_AMONG_NUMBERS = MISSING | {"none", "missing", "-", "--", "\u2013", "\u2014", "."}
NOT_DETERMINED = frozenset(["nd", "n.d.", "n.d", "n/d"])
"""Missing among numbers too, though they may also mean "not detected"."""

LARGEST_EXACT_INTEGER = 2**53


def is_text(column: pa.Array) -> bool:
    """Tell a column of text from one that its format stores as numbers."""
    return isinstance(column, pa.StringArray)


def as_text(column: pa.Array) -> pa.Array:
    """Write a column as text, with whole numbers in full."""
    if is_text(column):
        return column
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        is_whole = pc.and_(
            pc.equal(pc.floor(column), column),
            pc.less(pc.abs(column), float(LARGEST_EXACT_INTEGER)),
        )
        text = pc.if_else(is_whole, column.cast(pa.int64(), safe=False).cast(pa.string()), text)
    return text.fill_null("")


def to_mask(flags: pa.Array) -> BoolArray:
    """Convert Arrow booleans without nulls."""
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=np.bool_)


def raw_text(text: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Look into Arrow's memory: cell `i` is `characters[bounds[i] : bounds[i + 1]]`."""
    _, offsets, characters = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, count=len(text) + 1, offset=4 * text.offset)
    return bounds, np.frombuffer(characters or b"", np.uint8, count=bounds[-1])


def distinct(column: pa.Array) -> tuple[list[str], IntArray]:
    """Return a column's distinct texts, and each row's position among them."""
    encoded = column.dictionary_encode(null_encoding="encode")
    return as_text(encoded.dictionary).to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def read_ids(column: pa.Array) -> pa.Array:
    """Read identifiers as text with nulls. Leading zeros stay; a trailing `.0` goes."""
    text = as_text(column)
    if pc.any(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    is_missing = pc.is_in(pc.utf8_lower(text), pa.array(list(MISSING_AMONG_NUMBERS)))
    return pc.if_else(is_missing, None, text)
