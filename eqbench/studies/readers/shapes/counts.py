"""A table of counts: a row for each item, and under each answer the number of people who gave it."""

import math
import re
from functools import lru_cache

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.readers.columns import refuse_summary_row
from eqbench.studies.readers.formats.json_table import as_cell
from eqbench.studies.readers.formats.table import NumberedRows, cell_text
from eqbench.studies.readers.scale_words import likely_order, parse_labelled
from eqbench.studies.readers.shapes.naming import about_anonymous, anonymous
from eqbench.studies.readers.shapes.peeked import PeekedTable
from eqbench.studies.readers.values import is_blank, parse_number
from eqbench.studies.text import folded, listed, quoted

# Each count becomes that many rows, so a small file could otherwise fill the memory.
MOST_IN_A_ROW = 1000
_COUNT_OF = re.compile(r"(?i)(?:n|count|votes|num)[_ ](.+)|(.+)[_ ](?:count|votes)")
_TOTALS = ("n", "total", "sum", "count", "votes", "raters", "n_raters")
_ENOUGH_TO_TELL = 8
_IF_COUNTS = (
    "The columns were read as raters, but look like a table of counts. If each cell is how many people gave that "
    "answer, put n_ before each title, and for words give --scale with them."
)


def step(peeked: PeekedTable) -> PeekedTable | None:
    if "item" not in peeked.roles or peeked.roles.keys() & {"rater", "value", "kind"}:
        return None
    judges = [column for column in peeked.others if peeked.header[column] in peeked.judges]
    columns = [column for column in peeked.others if column not in judges and peeked.header[column] not in _TOTALS]
    answers = {column: _answer_of(peeked.title(column)) for column in columns if not _holds_text(peeked, column)}
    if not _are_counts(peeked, answers):
        return None
    carried = peeked.carried(but=["comment", "group", "simulated", "repeat"])
    peeked.note([*answers, *judges], "value")
    peeked.say(f"Each cell is how many people gave its column's answer: {listed(answers.values())}.")
    peeked.reading.warnings.append(about_anonymous("each item's scores were dealt out to rater 1, rater 2 and so on"))

    def rows() -> NumberedRows:
        for line, cells in peeked.table.rows:
            try:
                refuse_summary_row(cell_text(cells[peeked.roles["item"]]))
            except Refusal as refusal:
                raise peeked.refusal(line, str(refusal)) from refusal
            about = [cells[column] for column in carried.values()]
            for number, answer in enumerate(_dealt(peeked, answers, line, cells), start=1):
                yield line, [anonymous(number), as_cell(answer), *about]
            for column in judges:
                yield line, [as_cell(peeked.title(column)), cells[column], *about]

    return peeked.as_long(["rater", "value", *carried], rows())


def _holds_text(peeked: PeekedTable, column: int) -> bool:
    cells = [cell for cell in peeked.filled(column) if not is_blank(cell)]
    return bool(cells) and all(parse_number(cell.removesuffix("%")) is None for cell in cells)


def _answer_of(title: str) -> str:
    return (found[1] or found[2]) if (found := _COUNT_OF.fullmatch(title)) else title


@lru_cache(maxsize=1024)
def _count(cell: str) -> int | None:
    number = 0 if is_blank(cell) else parse_number(cell)
    return number if isinstance(number, int) and number >= 0 else None


def _point(answer: str) -> int | None:
    number = found.number if (found := parse_labelled(answer)) else parse_number(answer)
    return number if isinstance(number, int) else None


def _are_counts(peeked: PeekedTable, answers: dict[int, str]) -> bool:
    """Raters may be numbered too, so it takes more than the titles. What may be either is refused or warned of."""
    points = sorted(point for point in map(_point, answers.values()) if point is not None)
    is_numbered = bool(points) and points == list(range(points[0], points[0] + len(answers)))
    if is_numbered:
        _refuse_shares(peeked, answers)
    table = [tuple(_count(cells[column]) for column in answers) for cells in peeked.first]
    whole = [tuple(count or 0 for count in row) for row in table if None not in row]
    if len(answers) < 2 or len(whole) < 0.9 * len(table):
        return False
    names, given = set(map(folded, map(str, points) if is_numbered else answers.values())), _given_answers(peeked)
    says_so = all(_COUNT_OF.fullmatch(peeked.title(column)) for column in answers)
    if (names <= given and not points) or (says_so and (is_numbered or names <= given)):
        return True
    # Only those that are written, since raters leave cells empty too.
    zeros = sum(cells[column] == "0" for cells in peeked.first for column in answers) / len(table) / len(answers)
    has_many_zeros, total = zeros > 0.2 and "0" not in given, _common_sum(whole, fewest=3 if is_numbered else 5)
    has_gaps = any(is_blank(cells[column]) for cells in peeked.first for column in answers)
    is_steady = _have_steady_sums(whole, has_gaps=has_gaps)
    if is_numbered and (total or (names == given and (has_many_zeros or is_steady))):
        return True
    are_words = not any(answer[0].isdigit() for answer in answers.values())
    if total:
        _refuse_counts(peeked, answers, f"the rows each sum to {total}")
    elif is_steady:
        _refuse_counts(peeked, answers, "the rows have nearly the same sum", may_be_raters=True)
    elif are_words and len(likely_order(list(answers.values()))) == len(answers):
        _refuse_counts(peeked, answers, "the titles are like a scale's points", may_be_raters=True)
    elif is_numbered and has_many_zeros and max(map(max, whole)) > 1:
        peeked.reading.warnings.append(
            "The numbered columns were read as raters. They have many zeros, as a table of counts does. If each "
            f"cell is how many people gave that answer, give --scale {points[0]}-{points[-1]}."
        )
    elif is_numbered and names == given and zeros > 0.2 and max(map(max, whole)) > 1:
        peeked.reading.warnings.append(
            "The numbered columns were read as raters, though their numbers are the scale's points. If each cell is "
            "how many people gave that answer, give the columns titles such as n_0 and n_1."
        )
    elif len(set(map(sum, whole))) == 1 and len(set(whole)) >= 4 and max(map(max, whole)) > 1:
        peeked.reading.warnings.append(_IF_COUNTS)
    return False


def _refuse_counts(peeked: PeekedTable, answers: dict[int, str], cause: str, *, may_be_raters: bool = False) -> None:
    """A user who has given other answers than the titles has said that the cells are scores."""
    if may_be_raters and _given_answers(peeked):
        peeked.reading.warnings.append(_IF_COUNTS)
        return
    points = sorted(point for point in map(_point, answers.values()) if point is not None)
    advice = "give those as --choices, or in their order as --scale"
    if len(points) == len(answers):
        advice = f"give --scale {points[0]}-{points[-1]}"
    raise peeked.table.place.refusal(
        f"{cause}, so this looks like a table of counts, with a column for each answer ({listed(answers.values())}). "
        f"To read it so, {advice}."
        + " If the columns are raters, give --scale with their scores' range."
        * may_be_raters
    )


def _have_steady_sums(rows: list[tuple[int, ...]], *, has_gaps: bool) -> bool:
    """Raters' scores rise and fall together, or at worst by chance. One answer's count falls as another's rises."""
    import numpy as np  # Here, since nothing else in a load waits for it.

    table = np.array([row for row in rows if any(row)], dtype=float)
    if len(set(rows)) < _ENOUGH_TO_TELL or table.max() < 2 or (table == 0).mean() < 0.15:
        return False
    sums = table.sum(axis=1)
    if has_gaps:
        # Where a few of many raters rate each item the sums are steady too, but so are the means.
        means = sums / (table > 0).sum(axis=1)
        if sums.std() / sums.mean() >= 0.5 * means.std() / means.mean():
            return False
    return bool(sums.var() < 0.2 * table.var(axis=0).sum())


def _common_sum(rows: list[tuple[int, ...]], fewest: int) -> int:
    """Returns the sum that all rows have, or 0 if chance, a ranking or one rater a row would explain it."""
    is_shuffled = len({tuple(sorted(row)) for row in rows}) == 1
    enough = fewest if any(0 in row for row in rows) else _ENOUGH_TO_TELL
    return sum(rows[0]) if len(set(map(sum, rows))) == 1 and not is_shuffled and len(set(rows)) >= enough else 0


def _refuse_shares(peeked: PeekedTable, answers: dict[int, str]) -> None:
    if any(_COUNT_OF.fullmatch(peeked.title(column)) for column in answers):
        return
    rows = {tuple(parse_number(cells[column].removesuffix("%")) or 0 for column in answers) for cells in peeked.first}
    has_fractions = any(0 < share < 1 for row in rows for share in row)
    for whole in (1, 100) if has_fractions else (100,):
        if len(rows) >= 3 and all(math.isclose(sum(row), whole, rel_tol=0.021) for row in rows):
            raise peeked.table.place.refusal(
                f"the rows each sum to {whole}, so this looks like a table of each answer's share, which does not say "
                "how many people gave it. Give the counts, under titles such as n_1 and n_2."
            )


def _given_answers(peeked: PeekedTable) -> set[str]:
    options = peeked.options
    answers: list[int | str] = [*options.choices, *options.scale_words]
    if options.scale and not options.scale_words:
        answers += range(options.scale.min, options.scale.max + 1)
    for dimension in options.rubric.dimensions if options.rubric else ():
        answers += dimension.options
    return {folded(str(answer)) for answer in answers} - peeked.ignored


def _dealt(peeked: PeekedTable, answers: dict[int, str], line: int, cells: list[str]) -> list[str]:
    """Returns the row's scores in an order that favours no rater, and is the same at every reading."""
    scores: list[str] = []
    for column, answer in answers.items():
        if (count := _count(cell := cell_text(cells[column]))) is None or len(scores) + count > MOST_IN_A_ROW:
            cause = "is no count" if count is None else f"takes the row over the limit of {MOST_IN_A_ROW:,} scores"
            raise peeked.refusal(line, f"this is a table of counts, and {quoted(cell)} under {quoted(answer)} {cause}.")
        scores += [answer] * count
    if not scores:
        peeked.reading.left_out["rows whose counts are all 0"] += 1
    item = cell_text(cells[peeked.roles["item"]])
    return [scores[index] for index in sorted(range(len(scores)), key=lambda index: content_hash([item, index]))]
