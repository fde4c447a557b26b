"""The parts of a study's plan that can be revised, as they stand."""

from collections import Counter

from django.db.models import QuerySet

from eqbench.console.queries.raters import people_in
from eqbench.errors import Refusal
from eqbench.studies.items.resizing import sample_noun, sample_size
from eqbench.studies.models import Rater, Study
from eqbench.studies.text import folded, quoted
from eqbench.words import counted


def groups_in(study: Study) -> Counter[str]:
    """Counts the people in each group. Names that differ only in letter case are one group, spelt as the first."""
    spellings: dict[str, str] = {}
    groups = people_in(study).exclude(group="").order_by("pk").values_list("group", flat=True)
    return Counter(spellings.setdefault(group.casefold(), group) for group in groups)


def group_like(study: Study, name: str) -> str | None:
    """Returns the study's own spelling of a group, if it has one of that name."""
    groups = groups_in(study)
    alike = (group for spelling in (str.casefold, folded) for group in groups if spelling(group) == spelling(name))
    return next(alike, None)


def judges_in(study: Study) -> QuerySet[Rater]:
    return study.raters.filter(kind=Rater.Kind.JUDGE).order_by("name")


def find_judge(study: Study, name: str) -> Rater:
    judges = list(judges_in(study))
    if alike := [judge for judge in judges if judge.name.casefold() == name.strip().casefold()]:
        return next((judge for judge in alike if judge.name == name), alike[0])
    known = f"There are: {', '.join(judge.name for judge in judges)}." if judges else "It has none yet."
    raise Refusal(f"The study has no judge named {quoted(name)}. {known}")


def find_person(study: Study, name: str) -> Rater:
    """Finds a person by their name or their pseudonym."""
    for pk, *names in people_in(study).values_list("pk", "name", "pseudonym"):
        if name.strip().casefold() in map(str.casefold, names):
            return study.raters.get(pk=pk)
    raise Refusal(f"The study has no person named {quoted(name)}. The Raters page lists them.")


def present_plan(study: Study) -> dict[str, str]:
    """Returns each setting in words, by its label."""
    (size, most), noun = sample_size(study), sample_noun(study)
    if study.human_sample is None and size == most:
        sample = f"every {noun} ({most:,})"
    elif study.human_sample and not most:
        sample = f"{counted(study.human_sample, noun)}, not yet drawn"
    else:
        sample = f"{size:,} of {counted(most, noun)}"
    checked, later = sample_size(study, spot_checks=True)
    groups = ", ".join(f"{group} ({count:,})" for group, count in groups_in(study).items())
    return {
        "Ratings per item": str(study.ratings_per_item),
        "Human sample": sample,
        **({"Spot check": f"{checked:,} of {counted(later, noun)}"} if later else {}),
        "Reference group": study.reference_group or "automatic",
        "Groups of raters": groups or "none",
    }
