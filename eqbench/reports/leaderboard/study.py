"""A study's leaderboard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from eqbench.errors import Refusal
from eqbench.reports.cache import CachedResult
from eqbench.reports.calibration.study import with_calibrated_judges
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.datasets.groups import with_reference
from eqbench.reports.leaderboard.assembly import leaderboard_of
from eqbench.reports.leaderboard.formats import as_fragment
from eqbench.reports.leaderboard.new_models import NewModels
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.parts import Parts
from eqbench.reports.progress import progress_of
from eqbench.reports.results import Result
from eqbench.studies.models import Study
from eqbench.words import counted


def leaderboard(
    study: Study,
    families: Mapping[str, Sequence[str]] | None = None,
    *,
    reference: str | None = None,
    parts: Parts | None = None,
) -> Leaderboard:
    """`families` gives the models of a judge's own family. `reference` names a group in place of the plan's."""
    if not study.design.has_judges:
        raise Refusal(f'No judge ranks the models here. "eqbench report {study.name}" scores their answers.')
    dataset = replace(dataset_of(study), parts=parts or Parts())
    models, analysis = dataset.labels["model"][1], with_reference(study.analysis, dataset, reference)
    whole = dataset_of(study, with_spot_checks=True) if study.items.of_spot_checks().exists() else dataset
    dataset = with_calibrated_judges(study, dataset, analysis)[0]
    for judge, family in (families or {}).items():
        if unknown := [judge] * (judge not in dataset.judges) + [
            model for model in family if model not in whole.labels["model"][1]
        ]:
            raise Refusal(f"--family: the study has no judge or model named {unknown[0]}.")
    has_later_models = bool(set(whole.labels["model"][1]) - set(models))
    planned = leaderboard_of(study.name, dataset, analysis, families, has_later_models=has_later_models)
    new = NewModels(study, dataset, whole, analysis, [*planned.dimensions.values(), *filter(None, [planned.overall])])
    return replace(
        planned,
        models=sorted([*models, *new.later]),
        dimensions={key: new.added_to(ranking, key) for key, ranking in planned.dimensions.items()},
        overall=planned.overall and new.added_to(planned.overall),
        notes=[*_on_the_study(study, reference), *planned.notes, *new.notes()],
        simulated=whole.is_simulated,
        model_written=whole.model_written,
        data_hash=whole.digest(),
        provisional=not progress_of(study).plan_is_met,
    )


def _on_the_study(study: Study, reference: str | None) -> Iterator[str]:
    if reference and study.reference_group and reference.casefold() != study.reference_group.casefold():
        yield f"The plan's reference group is {study.reference_group}, not {reference}."
    if tuning := study.items.regular().filter(for_tuning=True).count():
        yield f"Left out, as set aside for tuning prompts: {counted(tuning, 'item')}."


class DrawnLeaderboard(Result):
    groups: list[str]
    html: str

    @classmethod
    def of(cls, board: Leaderboard) -> Self:
        return cls(board.groups, as_fragment(board))


LEADERBOARD = CachedResult("leaderboard", Leaderboard, leaderboard, draw=DrawnLeaderboard.of, has_parts=True)
refresh_leaderboard = LEADERBOARD.refresh
