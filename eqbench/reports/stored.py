"""A study's dataset, read from the database."""

from eqbench.reports.dataset import Dataset, ItemInfo, RaterInfo, columns_from
from eqbench.studies.models import Rating, Study


def dataset_of(study: Study) -> Dataset:
    # Ratings first: whatever they refer to is then there when items and raters are read.
    ratings = Rating.objects.for_reliability().filter(rater__study=study)
    rows = list(ratings.values_list("item", "rater", "state", "scores"))
    facts = ("key", "transcript__model", "transcript__scenario", "transcript__simulated")
    # By name, so that the order of loading makes no difference to the resamples.
    items = sorted(study.items.values_list(*facts, "pk"))
    scorers = {rater for _, rater, state, _ in rows if state in (Rating.State.SCORED, Rating.State.FAILED)}
    raters = sorted(row for row in study.raters.values_list("name", "kind", "simulated", "pk") if row[-1] in scorers)
    item_at = {row[-1]: place for place, row in enumerate(items)}
    rater_at = {row[-1]: place for place, row in enumerate(raters)}
    scored = ((item_at[item], rater_at[rater], scores) for item, rater, _, scores in rows if scores)
    return Dataset(
        rubric=study.rubric,
        items=[ItemInfo(*row[:-1]) for row in items],
        raters=[RaterInfo(*row[:-1]) for row in raters],
        columns=columns_from(study.rubric, scored),
        failures=[(item_at[item], rater_at[rater]) for item, rater, state, _ in rows if state == Rating.State.FAILED],
    )
