"""The items and raters that a file names, and what it says about each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from eqbench.agreement.arrays import Ints
from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells
from eqbench.reports.audit.codes import Codes, first_rows
from eqbench.reports.datasets.dataset import RaterInfo
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.records import Place
from eqbench.studies.text import identifier, parse_flag, quoted, refuse_respelled_number, required_identifier

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Names:
    """`names` are sorted, and `of_row` has each row's index among them."""

    what: str
    names: list[str]
    of_row: Codes

    @classmethod
    def read(cls, what: str, cells: Cells, *, ignore_case: bool) -> "Names":
        spellings: dict[str, str] = {}

        def parse(text: str) -> str:
            name = required_identifier(text, f"the {what}")
            refuse_respelled_number(f"{what} {name}", name, spellings)
            other = spellings.setdefault(name.casefold(), name)
            if other != name and not ignore_case:
                raise Refusal(
                    f"{what} {name} differs from {other} only in letter case. Pass --ignore-case if they are the "
                    f"same, or rename one."
                )
            spellings[name.casefold()] = max(name, other)
            return name.casefold()

        parsed = cells.parsed(parse)
        for name in spellings:
            refuse_respelled_number(f"{what} {name}", name, spellings)
        names = sorted(spellings.values())
        index_of = {name.casefold(): index for index, name in enumerate(names)}
        indices = {code: index_of[name] for code, name in parsed.items()}
        return cls(what, names, cells.mapped(indices, np.min_scalar_type(len(names)).type))

    def of(self, rows: Ints) -> Ints:
        return self.of_row[rows].astype(np.int64)

    def facts(self, cells: Cells, parse: Callable[[str], T]) -> Iterator[tuple[int, T, Place]]:
        """Yields each different thing that a column says about each name, and where it first does."""
        parsed, first = cells.parsed(parse), first_rows(self.of_row, len(self.names))
        # Nearly all rows say what their name's first row does, so only the others are sorted.
        others = np.flatnonzero(cells.codes != cells.codes[first][self.of_row])
        _, new = np.unique(self.of(others) * len(cells.texts) + cells.codes[others], return_index=True)
        for row in np.union1d(first, others[new]).tolist():
            if fact := parsed[int(cells.codes[row])]:
                yield int(self.of_row[row]), fact, cells.place(row)


def raters_of(raters: Names, cells: dict[str, Cells], options: ReadOptions) -> list[RaterInfo]:
    parsers: dict[str, Callable[[str], object]] = {
        "kind": str,
        "group": lambda text: identifier(text, "the group").casefold(),
        "simulated": lambda text: parse_flag(text, "simulated"),
    }
    known: list[dict[str, object]] = [{} for _ in raters.names]
    for role in parsers.keys() & cells.keys():
        for rater, fact, place in raters.facts(cells[role], parsers[role]):
            if (other := known[rater].setdefault(role, fact)) != fact:
                raise place.refusal(
                    f"rater {raters.names[rater]} has the {role} {quoted(fact)} here, and {quoted(other)} above."
                )
    usual = {"human": options.group.casefold(), "judge": ""}
    return [
        RaterInfo(name, kind := str(facts["kind"]), str(facts.get("group", usual[kind])), "simulated" in facts)
        for name, facts in zip(raters.names, known, strict=True)
    ]
