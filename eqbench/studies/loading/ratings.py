"""Stores the raters and ratings that files bring."""

from collections.abc import Mapping

from eqbench.errors import Refusal
from eqbench.studies.loading.facts import Facts, RatingFacts, RatingKey, joined, refuse_case_variants
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.ratings.raters import who_withdrew
from eqbench.studies.ratings.storage import chunks, store_ratings

_RATER_FIELDS = ("kind", "group", "simulated")


def store_raters(study: Study, by_name: Mapping[str, Facts]) -> tuple[dict[str, Rater], int]:
    """Returns the study's raters by name, and how many of them are new or changed."""
    if not by_name:
        return {}, 0
    changed, raters = 0, {rater.name: rater for rater in study.raters.all()}
    refuse_case_variants(by_name, {name.casefold(): name for name in raters})
    for name in who_withdrew(study, by_name):
        raise by_name[name].place.refusal(f"{name} has withdrawn from the study. Take their rows out of the file.")
    # Otherwise a file from the console's exports would count each imported person twice.
    for rater in raters.values():
        if rater.pseudonym != rater.name and (facts := by_name.get(rater.pseudonym)):
            raise facts.place.refusal(f"{rater.pseudonym} is the pseudonym of a rater whom the study has by name.")
    for name, facts in by_name.items():
        rater = raters.setdefault(name, Rater(study=study, name=name))
        if additions := facts.additions_to({key: value for key in _RATER_FIELDS if (value := getattr(rater, key))}):
            for field, value in additions.items():
                setattr(rater, field, value)
            rater.save()
            changed += 1
    return raters, changed


def store_scores(
    ratings: Mapping[RatingKey, RatingFacts], item_ids: Mapping[str, int], raters: Mapping[str, Rater]
) -> tuple[int, int]:
    """Returns how many scores and how many failed calls are new."""
    people = {rater.pk for rater in raters.values() if rater.kind == Rater.Kind.HUMAN}
    scores = failures = 0
    for keys in chunks(sorted(ratings)):
        stored = {
            (row.item_id, row.rater_id, row.repeat, row.sides_swapped and row.rater_id not in people): row
            for row in Rating.objects.current().filter(item__in={item_ids[key.item] for key in keys})
        }
        new, superseded = [], []
        for key in keys:
            item, rater, facts = item_ids[key.item], raters[key.rater].pk, ratings[key]
            earlier = stored.get((item, rater, key.repeat, key.sides_swapped))
            additions = facts.scores.additions_to(earlier.scores if earlier else {})
            if earlier and not additions:
                continue
            rating = Rating(item_id=item, rater_id=rater, repeat=key.repeat, scores=additions)
            rating.state = Rating.State.SCORED if additions else Rating.State.FAILED
            rating.comment, rating.sides_swapped = joined(facts.comments), (earlier or facts).sides_swapped
            if facts.is_own or (earlier and earlier.purpose == Rating.Purpose.OWN):
                rating.purpose = Rating.Purpose.OWN
            if earlier:
                # Dimensions may come in separate files.
                superseded.append(earlier)
                rating.scores, rating.explanations = earlier.scores | additions, earlier.explanations
                rating.comment = "\n".join(filter(None, dict.fromkeys([earlier.comment, rating.comment])))
            new.append(rating)
            scores, failures = scores + len(additions), failures + (not additions)
        store_ratings(new, superseding=superseded)
    return scores, failures


def ask_what_was_answered(study: Study, item_ids: list[int]) -> None:
    """Gives others the questions that the participant answered, but for the mood before, which they are told."""
    predicted = [dimension.key for dimension in study.rubric.dimensions if dimension.part != "mood_before"]
    for ids in chunks(item_ids):
        own, seen = Rating.objects.scored().filter(item__in=ids, purpose=Rating.Purpose.OWN), set()
        for pk, key, scores in own.values_list("item", "item__key", "scores"):
            if pk in seen:
                raise Refusal(f"Two people have the purpose own on {key}, and only one had the conversation.")
            seen.add(pk)
            keys = [key for key in predicted if key in scores]
            Item.objects.filter(pk=pk).update(**{"dimension_keys": keys} if keys else {"status": Item.Status.WITHDRAWN})
