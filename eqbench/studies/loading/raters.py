"""Stores the raters that files bring."""

from collections import Counter
from collections.abc import Mapping

from eqbench.studies.loading.facts import Facts, refuse_case_variants
from eqbench.studies.loading.journal import Journal
from eqbench.studies.models import Rater, Study, new_pseudonym
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.raters import who_withdrew
from eqbench.studies.rounds.chain import rounds_of
from eqbench.studies.text import quoted

_RATER_FIELDS = ("kind", "group", "simulated")


def store_raters(
    study: Study, by_name: Mapping[str, Facts], journal: Journal, replace: bool
) -> tuple[dict[str, Rater], Counter[str]]:
    """Returns the study's raters by name, and counts that are named as in `Loaded`."""
    if not by_name:
        return {}, Counter()
    counts, raters = Counter[str](), {rater.name: rater for rater in study.raters.all()}
    refuse_case_variants(by_name, {name.casefold(): name for name in raters})
    rounds = rounds_of(study)
    for name in (name for each in rounds for name in who_withdrew(each, by_name)):
        raise by_name[name].place.refusal(f"{name} has withdrawn from the study. Take their rows out of the file.")
    # Otherwise a file from the console's exports would count each imported person twice.
    for rater in raters.values():
        if rater.pseudonym != rater.name and (facts := by_name.get(rater.pseudonym)):
            raise facts.place.refusal(f"{rater.pseudonym} is the pseudonym of a rater whom the study has by name.")
    pseudonyms = _pseudonyms_elsewhere(study, rounds) if by_name.keys() - raters.keys() else {}
    for name, facts in by_name.items():
        if name not in raters:
            pseudonym = pseudonyms.get((name.casefold(), str(facts.get("kind")))) or new_pseudonym()
            raters[name] = Rater(study=study, name=name, pseudonym=pseudonym, load_number=journal.number)
        rater = raters[name]
        if rater.calibrated_from:
            raise facts.place.refusal(f"{name} is a calibrated judge, whose scores are worked out and never loaded.")
        known = {key: value for key in _RATER_FIELDS if (value := getattr(rater, key))}
        if "kind" in facts.differing_from(known) and rater.ratings.exists():
            raise facts.place_of("kind").refusal(
                f"{facts.subject} has two values for kind: {quoted(facts.get('kind'))} here and "
                f"{quoted(rater.kind)} in the study already. A rater's kind cannot be replaced. If the study's is "
                "wrong, undo the load that gave it."
            )
        additions = facts.additions_to(known, replace=replace)
        given = {key: facts.get(key) for key in facts.values if key != "kind" or (rater.pk and key in additions)}
        journal.note_rater(rater.pseudonym, {key: getattr(rater, key) for key in given}, given)
        if additions:
            vars(rater).update(additions)
            rater.save()
            counts.update(changed_raters=1, replaced_details=len(known.keys() & additions.keys()))
    if counts:
        note_change(study)
    return raters, counts


def _pseudonyms_elsewhere(study: Study, rounds: list[Study]) -> dict[tuple[str, str], str]:
    """Returns them by folded name and kind. An erasure finds a person in the other rounds by their pseudonym."""
    elsewhere = Rater.objects.filter(study__in=rounds).exclude(pseudonym__in=study.raters.values("pseudonym"))
    return {(rater.name.casefold(), rater.kind): rater.pseudonym for rater in elsewhere}
