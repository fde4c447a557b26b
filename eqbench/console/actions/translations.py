"""Turning a built-in translation on or off for a study's raters. It changes no hash, so it needs no next round."""

from django.db import transaction

from eqbench.console.actions.actor import Actor
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.plan.revisions import lock_plan, record_revision
from eqbench.studies.ratings.translated import in_a_rater_translation, on_items_in
from eqbench.studies.rubrics.translations import RaterTranslation, RaterTranslations, catalogs, offered_for
from eqbench.studies.text import language_name, listed, quoted
from eqbench.words import counted


@transaction.atomic
def add_translation(actor: Actor, study: Study, code: str) -> None:
    name = _locked_for(study, code)
    if code in study.rubric_for_raters.translations:
        actor.notify(f"Nothing changed: raters can read the rubric in {name} already.")
        return
    if not (translation := offered_for(study.rubric).get(code)):
        raise Refusal(f"The built-in {name} lacks some of this rubric's wording. Translate it in the rubric editor.")
    _store(study, study.translations.languages | {code: translation})
    what = f"{'model-written ' * translation.model_written}{name} translation of the rubric"
    record_revision(study, f"raters were given a {what}")
    actor.log(study, f"Gave raters the {what}. Judges go on reading the original.")
    if earlier := on_items_in(study, code).current().count():
        actor.warn(f"People gave {counted(earlier, 'rating')} on items in {name} before. The report will say so.")


@transaction.atomic
def remove_translation(actor: Actor, study: Study, code: str) -> None:
    name = _locked_for(study, code)
    if code in study.rubric.translations:
        raise Refusal(f"The {name} is part of this rubric. Remove it in the rubric editor.")
    if code not in study.translations.languages:
        actor.notify(f"Nothing changed: raters do not read the rubric in {name}.")
        return
    if on_items_in(study, code).given_here().filter(in_a_rater_translation(study, code)).exists():
        raise Refusal(f"People have rated in {name}, so it stays. Start the next round, and turn it off there.")
    _store(study, {other: each for other, each in study.translations.languages.items() if other != code})
    record_revision(study, f"the {name} translation of the rubric was turned off before anyone rated in it")
    actor.log(study, f"Turned off the {name} translation of the rubric.")


def _locked_for(study: Study, code: str) -> str:
    """Takes the study's lock, and returns the language's name."""
    if code not in catalogs():
        raise Refusal(f"No built-in translation has the code {quoted(code)}. There is: {listed(catalogs())}.")
    lock_plan(study)
    vars(study).pop("rubric", None)
    return language_name(code)


def _store(study: Study, languages: dict[str, RaterTranslation]) -> None:
    study.rater_translations = RaterTranslations(languages=languages).as_data()
    study.save(update_fields=["rater_translations"])
