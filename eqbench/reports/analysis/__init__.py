"""A dataset turned into the report, as JSON data that every format shares. No Django."""

from dataclasses import asdict
from importlib.metadata import version
from platform import python_version

from eqbench.agreement import Resampling, alpha
from eqbench.agreement.alpha import usual_level
from eqbench.reports.analysis import breakdowns, disagreements, halo, judges, people, tags
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.analysis.verdicts import Verdicts
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.plan.analysis import Analysis

__all__ = ["Report", "analyse", "main_figures"]


def analyse(dataset: Dataset, analysis: Analysis, *, provisional: bool) -> Report:
    verdicts = Verdicts(analysis.thresholds, provisional)
    dimensions, together = {}, halo.Halo()
    # One at a time, because a large study's views would not all fit in memory.
    for dimension in dataset.dimensions:
        view = View.of(dataset, dimension, analysis)
        dimensions[dimension.key] = _dimension(view, verdicts)
        together.add(view)
    cited = {row["item"] for dimension in dimensions.values() for row in dimension["disagreements"]}
    return {
        "provisional": provisional,
        "unit": "pair" if dataset.is_on_pairs else "turn" if dataset.has_turns else "transcript",
        "verdicts": verdicts.correct_for_their_number(),
        "judges": {name: {"simulated": dataset.raters[place].simulated} for name, place in dataset.judges.items()},
        "dimensions": dimensions,
        "halo": together.figures(),
        "items": disagreements.case_files(dataset, cited),
        "counts": {"items": len(dataset.items), "people": int(dataset.is_human.sum()), "judges": len(dataset.judges)},
        "left_out": dataset.left_out,
        "simulated": {
            "items": sum(item.simulated for item in dataset.items),
            "people": sum(rater.simulated for rater in dataset.raters if rater.kind == "human"),
            "judges": sum(rater.simulated for rater in dataset.raters if rater.kind == "judge"),
        },
        "settings": asdict(analysis.thresholds)
        | {name: getattr(Resampling(), name) for name in ("resamples", "confidence", "seed")},
        "versions": {name: version(name) for name in ("eqbench", "krippendorff", "numpy", "scipy")}
        | {"python": python_version()},
        "data_hash": dataset.digest(),
    }


def main_figures(dataset: Dataset, analysis: Analysis, *, provisional: bool) -> Report:
    """By dimension: only people's alpha and the verdicts."""
    verdicts, figures = Verdicts(analysis.thresholds, provisional), {}
    for dimension in dataset.dimensions:
        view = View.of(dataset, dimension, analysis)
        level = usual_level(view.people)
        alphas = alpha(view.people, view.resampling, levels=[level])
        drawn = {name: verdicts.draw(view, judge) for name, judge in view.judges.items()}
        figures[dimension.key] = {"alpha": alphas.levels[level].as_json(), "items": alphas.items, "judges": drawn}
    return figures


def _dimension(view: View, verdicts: Verdicts) -> Report:
    dimension = view.dimension
    return {
        "label": dimension.label,
        "question": dimension.question,
        "unit": "pair" if view.dataset.is_on_pairs else "turn" if view.is_on_turns else "transcript",
        "level": usual_level(view.people),
        "tags": tags.by_tag(view) if dimension.tags else None,
        "scale": dimension.scale.model_dump() if dimension.scale else None,
        "bins": view.bins.labels,
        "humans": people.among_people(view),
        "judges": {name: judges.against_people(view, judge, verdicts) for name, judge in view.judges.items()},
        "panel": judges.against_people(view, view.panel, verdicts) if view.panel else None,
        "among_judges": judges.among_judges(view),
        **breakdowns.by_group(view, verdicts),
        "breakdowns": breakdowns.by_kind_of_item(view),
        "disagreements": disagreements.largest(view),
    }
