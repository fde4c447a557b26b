"""A report, a leaderboard and a card's scores, the same from data as from a server."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from eqbench.console.files.paper_folder import write_paper
from eqbench.errors import Refusal
from eqbench.library.card_tables import score_plots, score_tables
from eqbench.library.sources import AnyPath
from eqbench.library.tidy import Library, frame_of, library_named
from eqbench.library.views import NO_MATPLOTLIB, View
from eqbench.library.wording import command_for_python, for_python
from eqbench.reports.analysis import report as reports
from eqbench.reports.audit_report import render_report
from eqbench.reports.calibration import score_page
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.formats import FORMATS, as_json
from eqbench.reports.formats.document import document
from eqbench.reports.formats.table import Block
from eqbench.reports.formats.tuning import is_on_tuning_items
from eqbench.reports.leaderboard import formats as leaderboard_formats
from eqbench.reports.leaderboard import result as leaderboards
from eqbench.reports.paper.layout import Plot, why_no_plots
from eqbench.reports.paper.leaderboard_tables import leaderboard_tables
from eqbench.reports.paper.plots import plots_of
from eqbench.reports.paper.report_tables import is_simulated, report_tables
from eqbench.reports.paper.tidy import Tidy

_VERDICT_COLUMNS = (
    *("dimension", "judge", "verdict", "order", "use", "agreement", "low", "high", "alpha", "items", "group"),
    *("holds_when_corrected", "caveat", "explanation", "provisional", "partial", "simulated"),
)


class Leaderboard(View):
    """The models' scores and ranks: by people, by each judge, and corrected."""

    _open_sections = 1

    def __init__(self, result: leaderboards.Leaderboard, library: str | None = None) -> None:
        self._result, self._came_in = result, library

    def to_dict(self) -> dict[str, Any]:
        """Returns what `eqbench leaderboard --json` prints."""
        return dict(self._result.to_dict())

    def models(self, *, library: Library | None = None) -> Any:
        """Returns a data frame of each model's score and rank, by dimension, judge and source."""
        return self.table("leaderboard", library=library)

    def _shown(self) -> leaderboards.Leaderboard:
        return replace(self._result, notes=list(map(for_python, self._result.notes)))

    def _blocks(self) -> Iterable[Block]:
        return leaderboard_formats.document(self._shown())

    def _tables(self) -> Mapping[str, Tidy]:
        return leaderboard_tables(self._result)

    def _plots(self) -> Mapping[str, Plot]:
        return plots_of(self._result)

    def _files(self) -> Mapping[str, Callable[[], str]]:
        return {"json": partial(as_json, self._result), "html": partial(leaderboard_formats.as_html, self._shown())}


class Report(View):
    """The validity report: agreement among people, and the verdict on each judge."""

    _open_sections = 3

    def __init__(
        self,
        result: reports.Report,
        leaderboard: leaderboards.Leaderboard | None,
        library: str | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self._result, self._leaderboard, self._came_in, self._notes = result, leaderboard, library, notes

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        return dict(self._result.to_dict())

    def verdicts(self, *, library: Library | None = None) -> Any:
        """Returns a data frame with a row for each dimension and judge, against the reference group."""
        rows = [
            (
                *(key, name, str(judge.verdict), str(judge.order.verdict), str(judge.use)),
                *(judge.agreement.value, judge.agreement.low, judge.agreement.high, dimension.alpha.value),
                *(judge.items, dimension.reference, judge.holds_when_corrected, judge.caveat, judge.explanation),
                *(judge.provisional, bool(judge.partial), is_simulated(self._result)),
            )
            for key, dimension in self._result.dimensions.items()
            for name, judge in dimension.judges.items()
        ]
        return frame_of(_VERDICT_COLUMNS, rows, library_named(library, self._came_in))

    def leaderboard(self) -> Leaderboard:
        """Returns the ranking of the models that wrote the items."""
        if not self._leaderboard:
            raise Refusal(f"There is no leaderboard, since {_why_no_leaderboard(self._result)}")
        return Leaderboard(self._leaderboard, self._came_in)

    def save_paper(self, folder: AnyPath) -> None:
        """Writes the folder that `--paper` does, with the tables, plots and methods paragraph."""
        write_paper(Path(folder).expanduser(), self._result, self._leaderboard)
        if why_no_plots():
            warnings.warn(f"The folder has no plots. {NO_MATPLOTLIB}", stacklevel=2)

    def _blocks(self) -> Iterable[Block]:
        unsaid = [line for line in map(for_python, self._result.assumptions) if line not in self._notes]
        dimensions = {
            key: replace(each, next_step=replace(each.next_step, command=command_for_python(each.next_step.command)))
            for key, each in self._result.dimensions.items()
        }
        return document(replace(self._result, assumptions=unsaid, dimensions=dimensions), brief=True)

    def _tables(self) -> Mapping[str, Tidy]:
        return report_tables(self._result)

    def _plots(self) -> Mapping[str, Plot]:
        # The judges are what most readers come for, so theirs is the default.
        return dict(sorted(plots_of(self._result).items(), key=lambda entry: entry[0] == "people"))

    def _files(self) -> Mapping[str, Callable[[], str]]:
        return {suffix: partial(render_report, self._result, suffix) for suffix in FORMATS}


def _why_no_leaderboard(report: reports.Report) -> str:
    if report.accuracy:
        return 'no judge ranks the models here. table("accuracy") has their scores.'
    if is_on_tuning_items(report):
        return "these are the items that are set aside for tuning."
    if report.models:
        return (
            "the items name two models each, and were not read as pairs. Give a rubric= on pairs, or join model_a and "
            "model_b to the ratings, with A, B or tie as their answers."
        )
    return "no item names its model." + " Give each item's model in items=." * (not report.plan)


class Scores(View, CardScores):
    """What a card says of new items and models. Its attributes are the keys of `eqbench score --json`."""

    _open_sections = 100
    # Whether the card was made before its study's plan was met.
    _provisional = False

    def __repr__(self) -> str:
        return str(self)

    def models(self, *, library: Library | None = None) -> Any:
        """Returns a data frame of each model's figure on people's scale, by dimension."""
        return self.table("models", library=library)

    def items(self, *, library: Library | None = None) -> Any:
        """Returns a data frame of each item's figure on people's scale, by dimension."""
        return self.table("items", library=library)

    def _blocks(self) -> Iterable[Block]:
        unsaid = [line for line in map(for_python, self.warnings) if line not in self._notes]
        return score_page.document(replace(self, warnings=unsaid))

    def _tables(self) -> Mapping[str, Tidy]:
        return score_tables(self, provisional=self._provisional)

    def _plots(self) -> Mapping[str, Plot]:
        return score_plots(self, provisional=self._provisional)

    def _files(self) -> Mapping[str, Callable[[], str]]:
        return {"json": partial(as_json, self), "html": partial(score_page.as_html, self)}
