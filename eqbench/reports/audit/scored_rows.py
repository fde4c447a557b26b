"""Who gave each row of an audit, on which item, and the score that it holds."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from eqbench.agreement.arrays import Ints, Mask
from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells
from eqbench.reports.audit.codes import Codes, first_rows
from eqbench.reports.audit.doubts import doubts_on
from eqbench.reports.audit.gathering import Gathered
from eqbench.reports.audit.names import Names, raters_of
from eqbench.reports.audit.probabilities import FileProbabilities
from eqbench.reports.audit.retests import Scored
from eqbench.reports.audit.scales import dimension_for, is_inferred
from eqbench.reports.datasets.coding import as_number
from eqbench.reports.datasets.dataset import RaterInfo
from eqbench.studies.readers.layouts.ratings import OTHER_PURPOSES, OWN
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Doubt
from eqbench.studies.readers.scores import Failed, ScoreReader
from eqbench.studies.readers.sizes import bounded_comment
from eqbench.studies.readers.values import parse_repeat
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import folded, identifier, listed, parse_flag

# Stand-ins for what is no score, while values are arrays.
_BLANK, FAILED = np.inf, -np.inf
_BLANK_JUDGE_CELLS = (
    "A judge's blank cells were taken as never asked for. If they are failed calls, pass --blank-is-failure."
)


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that count for reliability. Each array has an entry for each of them."""

    cells: dict[str, Cells]
    items: Names
    raters: Names
    rater_infos: list[RaterInfo]
    by_judge: Mask
    repeat: Codes
    sides_swapped: Mask

    @classmethod
    def read(cls, gathered: Gathered) -> "Rows":
        cells, options = _for_reliability(gathered.cells), gathered.options
        items, raters = (Names.read(what, cells[what], ignore_case=options.ignore_case) for what in ("item", "rater"))
        rater_infos = raters_of(raters, cells, options)
        by_judge = np.array([rater.kind == "judge" for rater in rater_infos], dtype=bool)[raters.of_row]
        for is_judge in (False, True) if "comment" in cells else ():
            cells["comment"].where(by_judge == is_judge).parsed(partial(bounded_comment, is_judge=is_judge))
        repeat, swapped = _repeats(cells.get("repeat"), len(by_judge)), np.zeros_like(by_judge)
        if orders := cells.get("sides_swapped"):
            swapped = orders.mapped(orders.parsed(partial(parse_flag, what="sides_swapped")), np.bool_)
        return cls(cells, items, raters, rater_infos, by_judge, repeat, swapped)

    def pairing(self, rows: Ints) -> Ints:
        """Numbers each pair of an item and a rater."""
        return self.items.of(rows) * len(self.raters.names) + self.raters.of(rows)

    @cached_property
    def is_retest(self) -> Mask:
        return (self.repeat > 0) & ~self.by_judge


class Scores(NamedTuple):
    by_dimension: list[Scored]
    probabilities: FileProbabilities
    blank_cells: int
    remarks: list[str]


def read_scores(rows: Rows, options: ReadOptions) -> Scores:
    reader = ScoreReader(options, whole=options.rubric is not None)
    probabilities = FileProbabilities.among(rows.cells, rows.by_judge)
    scored, doubts, blank, blanks_of_judges = [], list[str](), 0, False
    for key, own in _rows_by_dimension(rows.cells["dimension"], options).items():
        answers, by_judge = rows.cells["value"].where(own), rows.by_judge[own]
        if options.rubric:
            dimension = options.rubric.dimension(key)
        else:
            dimension = dimension_for(key, probabilities.with_their_answers(answers, own), by_judge, options)
        value = _values(answers, dimension, by_judge, reader)
        if is_inferred(options) and not options.scale:
            doubts += doubts_on(dimension, answers, value, by_judge)
        probabilities.read(dimension, own, value, value == _BLANK)
        if options.blank_is_failure:
            value[(value == _BLANK) & by_judge] = FAILED
        is_blank = value == _BLANK
        blanks_of_judges |= bool((is_blank & by_judge).any())
        scored.append(Scored(dimension, own[~is_blank], value[~is_blank]))
        blank += int(is_blank.sum())
    doubts += reader.finish()
    doubts += [_BLANK_JUDGE_CELLS] * blanks_of_judges
    return Scores(scored, probabilities, blank, [*reader.remarks(), *map(Doubt, dict.fromkeys(doubts))])


def _for_reliability(cells: dict[str, Cells]) -> dict[str, Cells]:
    if not (purpose := cells.get("purpose")):
        return cells
    counted = purpose.mapped(purpose.parsed(lambda text: text.casefold() not in (*OTHER_PURPOSES, OWN)), np.bool_)
    return {role: column.where(counted) for role, column in cells.items()}


def _repeats(cells: Cells | None, rows: int) -> Codes:
    return cells.mapped(cells.parsed(parse_repeat), np.int32) if cells else np.zeros(rows, dtype=np.int32)


def _rows_by_dimension(cells: Cells, options: ReadOptions) -> dict[str, Ints]:
    rubric, chosen = options.rubric, set(map(folded, options.dimensions))
    key_of = {folded(dimension.key): dimension.key for dimension in rubric.dimensions} if rubric else {}

    def parse(text: str) -> str:
        if not (name := folded(identifier(text, "the dimension"))):
            raise Refusal("the dimension is empty.")
        return rubric.dimension(key_of.get(name, text)).key if rubric and not chosen else key_of.get(name, name)

    parsed = cells.parsed(parse)
    keys = list(key_of.values()) or sorted(set(parsed.values()))
    if unknown := chosen - set(map(folded, keys)):
        raise Refusal(f"--dimension {min(unknown)}: there is no such dimension, only {listed(keys, 50)}.")
    return {
        key: np.flatnonzero(cells.mapped({code: name == key for code, name in parsed.items()}, np.bool_))
        for key in keys
        if not chosen or folded(key) in chosen
    }


def _values(cells: Cells, dimension: Dimension, by_judge: Mask, reader: ScoreReader) -> np.ndarray:
    """Reads each distinct cell once for people and once for judges, in the file's order."""
    of_row = 2 * cells.codes.astype(np.int64) + by_judge
    rows = first_rows(of_row, 2 * len(cells.texts))
    used, value = np.flatnonzero(rows < len(of_row)), np.empty(len(rows))
    for at in used[np.argsort(cells.lines[rows[used]], kind="stable")].tolist():
        place = cells.place(row := int(rows[at]))
        try:
            score = reader.read(cells.text(row), dimension, place, is_judge=bool(by_judge[row]))
        except Refusal as refusal:
            raise place.refusal(str(refusal)) from refusal
        value[at] = _BLANK if score is None else FAILED if score is Failed.CALL else as_number(score, dimension)
    return value[of_row]
