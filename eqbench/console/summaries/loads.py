"""What a load did, in words."""

from collections.abc import Iterator

from eqbench.reports.formats.wording import counted
from eqbench.studies.designs.answer_key import ANSWERS
from eqbench.studies.loading.load import Loaded
from eqbench.studies.models import Study


def describe_changes(loaded: Loaded) -> str:
    """Lists what a load added or updated, or returns an empty string."""
    counts = {
        "transcript": loaded.transcripts,
        "new item": loaded.new_items,
        "updated item": loaded.updated_items,
        "new or updated rater": loaded.changed_raters,
        "new score": loaded.new_scores,
        "failed call": loaded.new_failures,
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def file_remarks(loaded: Loaded) -> Iterator[str]:
    if describe_changes(loaded) and loaded.known_scores:
        yield f"Already in the study: {counted(loaded.known_scores, 'score')}."
    if loaded.blank_scores:
        yield f"Left out, having no score: {counted(loaded.blank_scores, 'row')}."
    if loaded.foreign_scores:
        yield f"Left out, as the rubric does not ask for them: {counted(loaded.foreign_scores, 'score')}."
    for what, count in loaded.left_out.items():
        yield f"Left out: {what} ({count:,})."


def study_remarks(study: Study) -> Iterator[str]:
    if study.unit.is_comparison and not study.items.exists():
        yield f'There are no pairs yet. Schedule them under Models, or with "eqbench pair {study.name}".'
    if study.design.has_key and (keyless := study.transcripts.exclude(details__has_key=ANSWERS).count()):
        yield f"Without an answer key, so not scored: {counted(keyless, 'question')}. Load their labels too."
    if study.design.has_participants and (unanswered := study.transcripts.filter(items=None).count()):
        yield f"Without a participant's answers, so with nothing to predict: {counted(unanswered, 'conversation')}."
    if without_text := study.items.filter(has_text=False).count():
        yield f"Without a transcript, so analysed but not queued: {counted(without_text, 'item')}."
