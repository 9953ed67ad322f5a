"""Where the table starts in a text file or a sheet, and whether it has a header."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

from knnflow.data.names import fold_loosely
from knnflow.data.reading.notation import is_number
from knnflow.data.reading.records import Record, is_word, usual_length
from knnflow.data.reading.table import ReadOptions, Remark
from knnflow.errors import UserError
from knnflow.phrases import counted

_JUDGED_COLUMNS = 200
_JUDGED_CELLS = 5_000
_ROWS_TO_JUDGE_BY = 5
_MOST_FURTHER_HEADERS = 4


@dataclass(frozen=True)
class Layout:
    """What the first rows say about the whole table."""

    headings: list[str] | None
    first_line: int
    """The line of the first data row."""
    width: int
    """The number of cells that a row must have."""
    remarks: tuple[Remark, ...]
    further_headers: Sequence[list[str]] = ()


def count_expected(cells: Iterable[str], options: ReadOptions) -> int:
    """Count the expected column names among `cells`. A number may be a position, so it is none."""
    expected = {fold_loosely(name) for name in options.expected_names if not is_number(name)}
    return len(expected.intersection(map(fold_loosely, cells))) if expected else 0


def find_layout(source: str, head: list[Record], options: ReadOptions) -> Layout:
    """Find the header, if there is one, and the first data row."""
    if not head:
        raise UserError(f"{source} is empty.\nCheck that it is the right file.")
    numeric = _numeric_columns(head[len(head) // 2 :])
    named = _named_header(head, numeric, options)
    start = named if named is not None else _first_full_row(head, numeric, options)
    has_header = options.header
    if has_header is None:
        has_header = named is not None or _is_header(source, head[start:], numeric, options)
    if options.every_row and not has_header:
        start = next(i for i, row in enumerate(head) if len(row.cells) >= usual_length(head))
    body = head[start + has_header :]
    remarks = []
    if start:
        remarks.append(Remark("ignored", "titles", f"{counted(start, 'line')} above the table"))
    if has_header and not (options.every_row or options.transpose):
        while len(remarks) <= _MOST_FURTHER_HEADERS and _continues_header(body, numeric):
            phrase = f"line {body.pop(0).line}, which holds units or more of the header"
            remarks.append(Remark("ignored", "header_lines", phrase))
    if not body:
        raise UserError(f"{source} has a header but no rows.\nCheck that it is the right file.")
    if not has_header:
        return Layout(None, body[0].line, usual_length(body), tuple(remarks))
    headings = _headings(head[start], body)
    further = []
    if options.transpose and numeric:
        for record in body[: len(body) // 2]:
            numbers, words = _tally_where_numeric(record, numeric)
            if numbers >= words or not record.reach <= len(headings) <= len(record.cells):
                break
            further.append(record.cells)
    return Layout(headings, body[len(further)].line, len(headings), tuple(remarks), further)


def _column(records: Sequence[Record], position: int) -> list[str]:
    return [record.cells[position] for record in records if position < len(record.cells)]


def _tally(cells: Sequence[str]) -> tuple[int, int]:
    """Count the numbers and the words."""
    return sum(map(is_number, cells)), sum(map(is_word, cells))


def _numeric_columns(records: Sequence[Record]) -> list[int]:
    positions = range(min(usual_length(records), _JUDGED_COLUMNS))
    records = records[: _JUDGED_CELLS // len(positions)]
    tallies = (_tally(_column(records, position)) for position in positions)
    return [position for position, (numbers, words) in enumerate(tallies) if numbers > words]


def _tally_where_numeric(record: Record, numeric: list[int]) -> tuple[int, int]:
    return _tally([record.cells[i] for i in numeric if i < len(record.cells)])


def _named_header(head: list[Record], numeric: list[int], options: ReadOptions) -> int | None:
    """Find the row that holds the most expected names, among those above the data."""
    if options.header is False:
        return None
    full = median_low(record.filled for record in head[len(head) // 2 :])
    best, best_score = None, (0, False, 0)
    for position, record in enumerate(head if options.skip_lines is None else head[:1]):
        # A row after "#" may be the header, but gives way to a plain one with the same names.
        is_plain = not record.cells[0].startswith("#")
        score = count_expected(record.cells, options), is_plain, record.variety
        if score[0] and score > best_score:
            best, best_score = position, score
        numbers, words = _tally_where_numeric(record, numeric)
        is_done = best is not None and record.variety == record.filled
        if is_plain and record.filled >= max(full, 3) and (numbers > words or is_done):
            break
    return best


def _first_full_row(head: list[Record], numeric: list[int], options: ReadOptions) -> int:
    """Pass over titles and comments: rows that are narrower than the table and are not data."""
    if options.skip_lines is not None:
        return 0
    full = median_low(record.filled for record in head[len(head) // 2 :])
    for position, record in enumerate(head[:-1]):
        numbers, words = _tally_where_numeric(record, numeric)
        below = head[position + 1]
        is_metadata = len(record.cells) < usual_length(head) or record.cells[0].endswith(":")
        is_data = numbers >= max(words, 1) and not (is_metadata and is_word(record.cells[0]))
        is_narrow = 2 * record.filled <= full or record.cells[0].startswith("# ")
        tops_a_header = record.variety < below.variety and _tally(below.cells)[0] == 0 and numeric
        # Every full row of a turned table counts, since it may hold the label or the ids.
        if options.transpose:
            if not is_narrow or (not record.cells[0] and record.reach == below.reach == 2):
                return position
        elif is_data or not (is_narrow or tops_a_header):
            return position
    return len(head) - 1


def _is_header(
    source: str, records: list[Record], numeric: list[int], options: ReadOptions
) -> bool:
    """Decide whether the first row differs in kind from those below it."""
    first, below = records[0], records[1:]
    numbers, words = _tally_where_numeric(first, numeric)
    if words > numbers or _numbers_the_columns(first):
        return True
    stands_out = _stands_out_among_categories(first, below, numeric)
    if not numeric:
        return stands_out
    if words or stands_out:
        if count_expected(options.expected_names, options):  # Only a header can hold a name.
            return True
        raise UserError(
            f"{source}, line {first.line}: this could be a header or a row of data.\n"
            f"Set {options.prefix}header to true or false."
        )
    return False


def _numbers_the_columns(record: Record) -> bool:
    """Recognise the header that pandas writes for an array: 0, 1, 2, ..."""
    cells = record.cells[record.cells[0] == "" :]
    return len(cells) > 3 and cells == [str(i) for i in range(len(cells))]


def _stands_out_among_categories(first: Record, below: list[Record], numeric: list[int]) -> bool:
    verdicts = []
    for position, cell in enumerate(first.cells[:_JUDGED_COLUMNS]):
        if position in numeric or not is_word(cell):
            continue
        counts = Counter(map(fold_loosely, _column(below, position)))
        if counts and min(counts.values()) > 1 and len(below) >= 2 * _ROWS_TO_JUDGE_BY:
            verdicts.append(fold_loosely(cell) not in counts)
    return bool(verdicts) and all(verdicts)


def _continues_header(body: list[Record], numeric: list[int]) -> bool:
    """Recognise a first row with no number above the numbers, nor a level above the categories."""
    if len(body) <= _ROWS_TO_JUDGE_BY or _tally_where_numeric(body[0], numeric)[0]:
        return False
    known, n_categories = [], 0
    for position, cell in enumerate(body[0].cells[:_JUDGED_COLUMNS]):
        below = [fold_loosely(text) for text in _column(body[1:], position)]
        if position not in numeric and 2 * len(set(below)) <= len(below):
            n_categories += 1
            known += [fold_loosely(cell) in below] if is_word(cell) else []
        elif cell and is_word(cell) and fold_loosely(cell) in below:
            known.append(True)
    has_text = any(is_word(cell) or cell == "-" for cell in body[0].cells)
    return has_text and len(numeric) + n_categories > 1 and 3 * sum(known) < max(len(known), 1)


def _headings(header: Record, body: list[Record]) -> list[str]:
    """Line the header up with the data, despite trailing separators and R's row names."""
    length = usual_length(body)
    reach = max(record.reach for record in body if len(record.cells) == length)
    if len(header.cells) == length - 1 and 1 < header.reach == reach - 1:
        row_names = _column(body, 0)
        are_names = all(name.isdigit() or is_word(name) for name in row_names)
        if are_names and len(set(row_names)) == len(row_names):
            return ["", *header.cells[: header.reach]]
    return header.cells[: max(header.reach, reach)]
