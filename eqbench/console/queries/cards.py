"""The cards of a study's calibrated judges."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Max, QuerySet

from eqbench.console.queries.prompts import judges_of
from eqbench.errors import Refusal
from eqbench.reports.calibration.card import SAMPLING_FIELDS, Card, JudgeSetup
from eqbench.reports.calibration.making import make_card, require_a_calibration
from eqbench.reports.changed_settings import behaviour_to_reproduce
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.datasets.groups import with_reference
from eqbench.reports.formats.prose import on_changed_settings
from eqbench.reports.progress import progress_of
from eqbench.reports.results.study import StudyProgress
from eqbench.reports.tuning import tries_of
from eqbench.studies.models import Rater, Study
from eqbench.studies.transcripts.messages import Message
from eqbench.words import counted, listed
from judging.judges.prompts import Method
from judging.judges.versions import versions_of
from judging.models import Judge


def calibrated_judges(study: Study) -> QuerySet[Rater]:
    return study.raters.exclude(calibrated_from=[]).order_by("name")


def card_of(study: Study, judges: Sequence[str], *, name: str = "", reference: str | None = None) -> Card:
    """Fits the card on the study's ratings as they are now. `reference` names a group in place of the plan's."""
    dataset, progress = dataset_of(study), progress_of(study)
    wanted = set(map(str.casefold, judges))
    with_scores = {rater.name.casefold() for rater in dataset.raters}
    for judge in judges_of(study):
        if (own := judge.rater.name).casefold() in wanted - with_scores:
            how = f'"eqbench judge {study.name} --judge {shlex.quote(own)}" has it score them.'
            raise Refusal(f"{own} has scored none of the items that a verdict rests on. {how}")
    stored = [each for each in judges_of(study) if each.rater.name.casefold() in wanted]
    lost = [each.rater.name for each in stored if each.method.digest(study.rubric) != each.prompt_hash]
    card = make_card(
        dataset,
        judges,
        with_reference(study.analysis, dataset, reference),
        name=name,
        source=f"the study {study.name}",
        rubric=study.rubric,
        setups={judge.rater.name: _setup(judge, study) for judge in stored if judge.rater.name not in lost},
        provisional=not progress.plan_is_met,
        caveats=list(_caveats(study, progress, wanted, lost)),
    )
    return require_a_calibration(card)


def worked_examples(study: Study, card: Card) -> dict[str, list[Any]]:
    """Returns those of each of the card's judges that has any. They are transcripts, which a card never holds."""
    stored = Judge.objects.filter(rater__study=study, rater__name__in=card.judges).exclude(examples=[])
    return dict(stored.values_list("rater__name", "examples"))


def _setup(judge: Judge, study: Study) -> JudgeSetup:
    behaviour = behaviour_to_reproduce(judge.rater, judge.periods)
    settings, rubric = {name: value for name, value in behaviour.items() if name != "base_url"}, study.rubric
    extra, repeats = settings.pop("extra_body"), judge.rater.ratings.aggregate(last=Max("repeat"))["last"] or 0
    form, empty = rubric.form("", rubric.keys_on(1)), [Message(role="user", content="")]
    return JudgeSetup(
        **settings,
        extra_body={name: value for name, value in extra.items() if name in SAMPLING_FIELDS},
        extra_body_left_out=sorted(extra.keys() - SAMPLING_FIELDS),
        repeats=repeats + 1,
        guidance=judge.guidance,
        by_checks=judge.by_checks,
        show_hidden=study.show_hidden,
        examples=len(judge.examples),
        prompt=Method(judge.guidance, judge.by_checks).prompt(form, empty).messages[0]["content"],
        prompt_hash=judge.prompt_hash,
        answered_by=versions_of(judge.rater),
    )


def _caveats(study: Study, progress: StudyProgress, judges: set[str], lost: list[str]) -> Iterator[str]:
    """Yields what could flatter the judge. None of it names a person."""
    if (others := study.raters.filter(kind=Rater.Kind.JUDGE, calibrated_from=[]).count() - len(judges)) > 0:
        yield f"The study has {counted(others, 'other judge')}. The best of several tends to look better than it is."
    if excluded := study.raters.exclude(excluded_for="").count():
        yield f"The figures exclude {counted(excluded, 'rater')}."
    if study.plan_revisions:
        yield f"The study's plan was revised {counted(len(study.plan_revisions), 'time')} once results could be seen."
    if tries := sum(each.outcome != "skipped" for each in tries_of(study)):
        yield f"Tuning tried {counted(tries, 'prompt')}, on items that are set aside and are not in these figures."
    if taken_out := progress.rated_items_taken_out:
        yield f"The figures leave out {counted(taken_out, 'item')} that people had rated, and an admin then took out."
    yield from (on_changed_settings(one) for one in progress.changed_settings or () if one.judge.casefold() in judges)
    if lost:
        yield f"The prompt of {listed(lost)} can no longer be built, after an erasure or an upgrade of eqbench."
    if imported := progress.imported:
        yield f"{counted(imported, 'rating')} came from files, and so may not have followed this rubric."
