"""Puts eqbench's own words in a conversation, its masks and standard speakers, into the rater's language.

It is only for display. What is stored, hashed and sent to judges keeps the English.
"""

from dataclasses import replace

from eqbench.phrases import DEFAULT_LANGUAGE, phrases
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.rubrics.rubric import Form, Rubric


def with_masks_in(language: str, text: str) -> str:
    if language == DEFAULT_LANGUAGE:
        return text
    for name, stored in phrases(DEFAULT_LANGUAGE, "masks").items():
        text = text.replace(stored, phrases(language, "masks")[name])
    return text


def form_with_masks_in(language: str, form: Form) -> Form:
    """A question's name and labels may be replies or options, which have masks too."""

    def shown(dimension: Dimension) -> Dimension:
        if not (dimension.picks_option or dimension.about_option):
            return dimension
        labels = {choice: with_masks_in(language, label) for choice, label in dimension.labels.items()}
        return dimension.model_copy(update={"name": with_masks_in(language, dimension.name), "labels": labels})

    return replace(form, dimensions=tuple(map(shown, form.dimensions)))


def with_speakers_in(language: str, form: Form, rubric: Rubric) -> Form:
    """Where the questions are the original ones, the speakers are still called what the instructions call them."""
    return form if form.translation else replace(form, wording=rubric.translations.get(language, form.wording))


def speakers_in(language: str, form: Form) -> dict[str, str]:
    """A label that the rubric chose stays as it is."""
    english, translated = _standard_speakers(DEFAULT_LANGUAGE), _standard_speakers(language)
    return {role: translated[role] if label == english[role] else label for role, label in form.speakers.items()}


def _standard_speakers(language: str) -> dict[str, str]:
    say = phrases(language)
    return {"user": say["speaker_person"], "assistant": say["speaker_assistant"]} | phrases(language, "speakers")
