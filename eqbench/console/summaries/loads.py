"""What a load did, in words."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models.fields.json import KT

from eqbench.studies.designs.answer_key import ANSWERS
from eqbench.studies.items.batches import Drawn
from eqbench.studies.items.resizing import sample_noun
from eqbench.studies.loading.load import Loaded
from eqbench.studies.models import Study
from eqbench.studies.readers.retests import describe_retests
from eqbench.studies.readers.values import parse_number
from eqbench.words import counted, listed

_IF_NO_RETESTS = "make it a part of the item or the dimension, undo this load, and load the corrected file"


def describe_changes(loaded: Loaded) -> str:
    """Lists what a load added or updated, or returns an empty string."""
    counts = {
        "transcript": loaded.transcripts,
        "new item": loaded.new_items,
        "updated item": loaded.updated_items,
        "new or updated rater": loaded.changed_raters,
        "new score": loaded.new_scores,
        "probability distribution": loaded.new_probabilities,
        "failed call": loaded.new_failures,
    }
    changes = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return changes or f"details of {counted(loaded.details_only, 'conversation')}" * bool(loaded.details_only)


def describe_replacements(loaded: Loaded) -> str:
    """Lists the values that a load superseded, or returns an empty string."""
    counts = {"score": loaded.replaced_scores, "text": loaded.replaced_texts, "detail": loaded.replaced_details}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return listed(parts) if parts else ""


def describe_load(loaded: Loaded) -> str:
    """Says what a load would do, to follow "would". It is empty if that is nothing."""
    parts = {
        "add": describe_changes(replace(loaded, updated_items=0, changed_raters=0)),
        "add or update": counted(loaded.changed_raters, "rater") * bool(loaded.changed_raters),
        "update": counted(loaded.updated_items, "item") * bool(loaded.updated_items),
        "replace": describe_replacements(loaded),
    }
    clauses = [f"{verb} {what}" for verb, what in parts.items() if what]
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def describe_draw(study: Study, drawn: Drawn, *, would: bool = False) -> str:
    verb, new = "would " * would, counted(drawn.population, f"new {sample_noun(study)}")
    share = f"a random {drawn.size:,}" if 0 < drawn.size < drawn.population else "all" if drawn.size else "none"
    text = f"People {verb}rate {share} of the {new}" + " outside the tuning split" * bool(study.tuning_scenarios)
    if drawn.is_spot_check:
        return f"{text}{', as a spot check' * bool(drawn.size)}. The verdicts {verb}stay final, without the new items."
    return f"{text}. The verdicts are not final yet, so the new items {verb}join the plan."


def why_no_draw(study: Study) -> str:
    if study.unit.is_comparison:
        cause = f'the files have no new pair. Give its size when you schedule pairs ("eqbench pair {study.name}")'
    else:
        cause = f"the files have no new {sample_noun(study)}"
    flag = "--spot-check" if study.draws.filter(is_spot_check=True).exists() else "--human-sample"
    return f'No human sample is drawn, as {cause}. "eqbench revise {study.name} {flag} N" resizes an earlier one.'


def joining_the_plan(study: Study, *, would: bool) -> str:
    """Warns that new items end a final verdict, and says how to keep it."""
    share = "all" if study.human_sample is None else f"up to {study.human_sample:,}"
    if would:
        return (
            f"People would rate {share} of the new {sample_noun(study)}s, and the verdicts would be provisional until "
            "they have. To keep the verdicts final, say how many go to people (--human-sample)."
        )
    return (
        f"People rate {share} of the new {sample_noun(study)}s, and the verdicts are provisional until they have. To "
        "keep the verdicts final, load the new items again before anyone rates, and say how many go to people "
        "(--human-sample)."
    )


def file_remarks(loaded: Loaded, *, would: bool = False) -> Iterator[str]:
    yield from loaded.remarks_on_files
    if loaded.other_details:
        yield (
            f"Not taken from the ratings, as the item has another value: {counted(loaded.other_details, 'detail')}, "
            "such as a model or a scenario."
        )
    if describe_load(loaded) and loaded.known_scores:
        yield f"Already in the study: {counted(loaded.known_scores, 'score')}."
    if loaded.items_set_aside:
        yield (
            f"{'To be set' if would else 'Set'} aside with the old text, under an id that ends in ~replaced: "
            f"{counted(loaded.items_set_aside, 'item')}. Their ratings and pay stay, but no longer count in results. "
            "Load again any imported ratings that belong to the new text."
        )
    if loaded.discussed_items:
        yield f"Set aside, as raters have discussed the same text: {counted(loaded.discussed_items, 'item')}."
    if loaded.scores_not_replaced:
        yield f"Not replaced, as people gave them in this study: {counted(loaded.scores_not_replaced, 'score')}."
    if loaded.failures_not_taken:
        yield (
            f"Not taken, as the study has the judge's score: {counted(loaded.failures_not_taken, 'failed call')}. "
            "If the files are right, load them with --replace."
        )
    yield from describe_retests(loaded.retests, loaded.retests_without_first, _IF_NO_RETESTS)
    yield from loaded.remarks_on_retests
    if loaded.blank_scores:
        yield f"Left out, having no score: {counted(loaded.blank_scores, 'row')}."
    if loaded.foreign_scores:
        yield f"Left out, as the rubric does not ask for them: {counted(loaded.foreign_scores, 'score')}."
    for what, count in loaded.left_out.items():
        yield f"Left out: {what} ({count:,})."


def study_remarks(study: Study) -> Iterator[str]:
    transcripts = study.transcripts.filter(former_key="")
    if study.unit.is_comparison and not study.items.filter(former_key="").exists():
        yield f'There are no pairs yet. Schedule them under Models, or with "eqbench pair {study.name}".'
    if study.design.has_key and (keyless := transcripts.exclude(details__has_key=ANSWERS).count()):
        yield f"Without an answer key, so not scored: {counted(keyless, 'question')}. Load their labels too."
    if study.design.has_participants and (unanswered := transcripts.filter(items=None).count()):
        yield f"Without a participant's answers, so with nothing to predict: {counted(unanswered, 'conversation')}."
    stated = transcripts.filter(details__has_key="reply_words").exclude(reply_words=None)
    pairs = stated.values_list("reply_words", KT("details__reply_words"))
    if differing := sum(parse_number(given) != words for words, given in pairs):
        yield f"With a length counted from the text, not the file's reply_words: {counted(differing, 'transcript')}."
    if without_text := study.items.filter(has_text=False).count():
        yield f"Without a transcript, so analysed but not queued: {counted(without_text, 'item')}."
