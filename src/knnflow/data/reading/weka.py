"""Weka's ARFF files."""

import re
from dataclasses import replace

from knnflow.data.limits import check_shape
from knnflow.data.reading.frames import as_arrow, typed_table
from knnflow.data.reading.table import ReadOptions, Table
from knnflow.data.reading.text import as_utf8
from knnflow.errors import UserError

_DATA = re.compile(rb"(?im)^[ \t]*@data\b")
_ATTRIBUTE = re.compile(rb"""(?im)^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*(.*)""")


def read_arff(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read a dense or a sparse file."""
    import arff

    text, remarks = as_utf8(source, content, options)
    start = found.start() if (found := _DATA.search(text)) else len(text)
    head, n_columns = _ATTRIBUTE.subn(_as_the_library_takes_it, text[:start])
    check_shape(source, text.count(b"\n", start) - 1, n_columns)
    try:
        parsed = arff.loads((head.replace(b"\t", b" ") + text[start:]).decode())
    except arff.ArffException as error:
        raise UserError(f"{source} is a faulty ARFF file: {error}\nCorrect that line.") from None
    names = [name for name, _ in parsed["attributes"]]
    columns = [as_arrow(cells) for cells in zip(*parsed["data"], strict=True)]
    return replace(typed_table(source, options, names, columns), remarks=remarks)


def _as_the_library_takes_it(attribute: re.Match[bytes]) -> bytes:
    """Declare dates as text, and integers as reals: it knows no dates, and cuts off fractions."""
    name, kind = attribute.groups()
    kind = re.sub(rb"(?i)^(?:integer|real|numeric)\b.*", b"real", kind)
    return b"@attribute %b %b" % (name, re.sub(rb"(?i)^date\b.*", b"string", kind))
