"""How a result shows itself: as HTML in a notebook, and as text elsewhere."""

from collections.abc import Iterable, Sequence
from io import StringIO
from typing import ClassVar, NamedTuple

from rich.console import Console

from eqbench.reports.formats.html import parts_of
from eqbench.reports.formats.table import Block, Heading
from eqbench.reports.formats.templates import render_template
from eqbench.reports.formats.terminal import print_blocks

_TEXT_WIDTH = 110


class _Section(NamedTuple):
    heading: Heading
    blocks: list[Block]


class Shown:
    """A notebook folds the sections after the first few, and plain text leaves them out."""

    _open_sections: ClassVar[int]
    _notes: Sequence[str] = ()

    def _blocks(self) -> Iterable[Block]:
        """Returns the result's document, which starts with its title."""
        raise NotImplementedError

    def _sections(self) -> tuple[list[_Section], list[_Section]]:
        sections: list[_Section] = []
        for block in self._blocks():
            if isinstance(block, Heading):
                sections.append(_Section(block, []))
            else:
                sections[-1].blocks.append(block)
        first, rest = sections[: 1 + self._open_sections], sections[1 + self._open_sections :]
        return first + [_Section(Heading("How the data was read"), [*self._notes])] * bool(self._notes), rest

    def _repr_html_(self) -> str:
        opened, folded = ([(each.heading, parts_of(each.blocks)) for each in some] for some in self._sections())
        return str(render_template("reports/notebook.html", {"opened": opened, "folded": folded}))

    def __str__(self) -> str:
        # In a notebook, Rich would otherwise display the text itself.
        console = Console(file=(text := StringIO()), width=_TEXT_WIDTH, force_jupyter=False, color_system=None)
        print_blocks((block for each in self._sections()[0] for block in (each.heading, *each.blocks)), console)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()

    def __repr__(self) -> str:
        return str(self)
