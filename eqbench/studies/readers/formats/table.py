"""A table as people save it: any usual separator, a title above the header, empty rows."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from eqbench.errors import Refusal
from eqbench.limits import COLUMNS, ROW_CHARACTERS, TITLE_CHARACTERS
from eqbench.studies.readers.records import Place
from eqbench.studies.spreadsheet import unescape
from eqbench.studies.text import bounded, column_name, folded, quoted

NumberedRows = Iterator[tuple[int, list[str]]]
# The names of a column by which a header is known. The first that the file has is taken.
Keys = str | Sequence[str]
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
# A row of these alone is a rule, and as good as empty.
_RULE = " -\N{EN DASH}\N{EM DASH}"
csv.field_size_limit(ROW_CHARACTERS)


class NoHeader(Refusal):
    def __init__(self, file: str, keys: Keys, first_line: str) -> None:
        key, self.first_line = _names(keys)[0], first_line
        super().__init__(f"{file}: found no header row with a column named {key}; it starts {quoted(first_line)}.")


@dataclass(frozen=True)
class Table:
    """A table with its column titles as written. Each row has its line number and an untrimmed cell for each."""

    place: Place
    titles: list[str]
    rows: NumberedRows
    # The name, of those asked for, by which the header was found.
    key: str = ""
    # What the user should know of the cells. It is filled as the rows are read.
    warnings: list[str] = field(default_factory=list)
    # It is given only while the rows are those of the text file at `place`, as they stand there.
    separator: str = ""

    @property
    def header(self) -> list[str]:
        return [column_name(title) for title in self.titles]


def cell_text(cell: str) -> str:
    return unescape(cell.strip()) if "'" in cell else cell.strip()


def row_too_long(place: Place) -> Refusal:
    return place.refusal(f"the row is over the limit of {ROW_CHARACTERS:,} characters.")


def check_titles(place: Place, titles: Collection[str]) -> None:
    """Holds a table's columns, or the fields of JSON rows, to their limits."""
    if len(titles) > COLUMNS:
        raise place.refusal(f"there are more columns or fields than the limit of {COLUMNS:,}.")
    if len(longest := max(titles, key=len, default="")) > TITLE_CHARACTERS:
        bounded(longest, f"{place}: the name of the column or field", TITLE_CHARACTERS)


def _names(keys: Keys) -> Sequence[str]:
    return [keys] if isinstance(keys, str) else keys


def find_header(rows: Iterable[list[str]], keys: Keys) -> tuple[int, str] | None:
    """Returns the index of the header among the rows, and the key by which it is known."""
    names = _names(keys)
    found: dict[str, int] = {}
    first_wide = None
    wanted = {folded(key) for key in names}
    for index, cells in enumerate(rows):
        titles = [folded(title[:TITLE_CHARACTERS]) for cell in cells if (title := cell.strip().strip('"'))]
        for title in wanted.intersection(titles if len(titles) > 1 else ()):
            found.setdefault(title, index)
        if folded(names[0]) in found:
            return index, names[0]
        if first_wide is None and len(titles) > 2 and wanted.intersection(titles):
            first_wide = index
    # Below a header, a cell may be one of the keys too, as when a speaker is called Question.
    headers = ((found[folded(key)], key) for key in names if folded(key) in found)
    return next((header for header in headers if first_wide is None or header[0] <= first_wide), None)


def text_table(file: str, lines: Iterator[str], keys: Keys, survey_key: str | None = None) -> Table:
    """Reads the table whose header has a column named by one of `keys`. If that is `survey_key`, titles may recur."""
    opening = list(islice(lines, HEADER_WITHIN_LINES))
    if found := find_header((line.split(separator, COLUMNS) for line in opening for separator in SEPARATORS), keys):
        above, separator = divmod(found[0], len(SEPARATORS))
        rows = _cells(file, chain(opening[above:], lines), SEPARATORS[separator], above)
        return replace(table_of(file, rows, found[1], [], survey_key), separator=SEPARATORS[separator])
    if not any(map(str.strip, opening)):
        raise Refusal(f"{file}: the file is empty.")
    raise NoHeader(file, keys, next(line.strip() for line in opening if line.strip()))


def table_of(file: str, rows: NumberedRows, key: str, warnings: list[str], survey_key: str | None = None) -> Table:
    """Makes a table from rows that start with the header."""
    line, cells = next(rows)
    place, titles = Place(file, line), [cell_text(cell) for cell in cells]
    check_titles(place, titles)
    written = [column_name(title) for title in titles]
    titles = list(_numbered(titles)) if key == survey_key else titles
    header = [column_name(title) for title in titles]
    if folded(key) not in header:
        raise NoHeader(file, key, ", ".join(titles))
    if repeated := [name for name, times in Counter(header).items() if name and times > 1]:
        raise place.refusal(f"the column {quoted(repeated[0])} occurs twice.")
    width = max(index for index, name in enumerate(header) if name) + 1
    table = Table(place, titles[:width], _body(file, rows, written[:width], header.index(folded(key))), key, warnings)
    return table if all(header[:width]) else replace(table, rows=_noting_untitled(table))


def _numbered(titles: Iterable[str]) -> Iterator[str]:
    """Tells a title's later columns apart as pandas does, with Warmth.1 after Warmth."""
    seen = Counter[str]()
    for title in titles:
        yield f"{title}.{seen[name]}" if seen[name := column_name(title)] and title else title
        seen[name] += 1


def _noting_untitled(table: Table) -> NumberedRows:
    """Warns of the first value under no title. pandas and R write their rows' numbers in such a first column."""
    untitled = [column for column, title in enumerate(table.titles) if not title]
    for line, cells in table.rows:
        for column in untitled:
            if (text := cells[column].strip()) and (column or not text.isdigit()):
                table.warnings.append(
                    f"Column {column + 1} has no title, and was not read. It holds {quoted(text)} on line {line}."
                )
                untitled = []
                break
        yield line, cells


def _body(file: str, rows: NumberedRows, header: list[str], key_column: int) -> NumberedRows:
    width, key_length = len(header), len(header[key_column])
    for line, cells in rows:
        if len(cells) != width:
            # Mechanical Turk ends each row before the two columns that the requester fills in.
            if header[-2:] == ["approve", "reject"] and width - 2 <= len(cells) < width:
                cells += [""] * (width - len(cells))
            surplus = "".join(cells[width:]).strip()
            if surplus or (len(cells) < width and "".join(cells).strip()):
                cause = (
                    "more. Put quotes around any value that holds the separator" if surplus else f"only {len(cells)}"
                )
                raise Place(file, line).refusal(f"the header has {width} columns, and this row {cause}.")
            if len(cells := cells[:width]) < width:
                continue
        key = cells[key_column].strip()
        if not key.strip(_RULE) and not "".join(cells).strip(_RULE).strip():
            continue
        # Files that were joined repeat their header.
        if len(key) == key_length and key.lower() == header[key_column] and [*map(column_name, cells)] == header:
            continue
        yield line, cells


def _cells(file: str, lines: Iterator[str], separator: str, skipped: int) -> NumberedRows:
    line, length = skipped + 1, 0

    def counted() -> Iterator[str]:
        # A row goes on over any number of lines, where its quoted cells hold line breaks.
        nonlocal length
        for text in lines:
            if (length := length + len(text)) > ROW_CHARACTERS:
                raise Refusal(f"{row_too_long(Place(file, line))} Look for an unmatched quote.")
            yield text

    # It is strict, or a stray quote would swallow the rows after it without a word.
    reader = csv.reader(counted(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, cells
            line, length = skipped + reader.line_num + 1, 0
    except csv.Error as error:
        raise Place(file, line).refusal(f"cannot read the row ({error}). Look for an unmatched quote.") from error
