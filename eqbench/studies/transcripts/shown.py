"""The text of an item as people and judges read it."""

import json
from dataclasses import dataclass

from eqbench.studies.database import sql
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Rating, Study
from eqbench.studies.rubrics.rubric import Form, Rubric
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.messages import HIDDEN_ROLES, OPTION_ROLES, Message

_BOTH_SIDES = """
    SELECT item.dimension_keys, item.turn,
        text_a.messages, a.model, a.language, a.simulated, text_b.messages, b.model, b.language, b.simulated
    FROM studies_item item
    JOIN studies_transcript a ON a.id = item.transcript_id LEFT JOIN studies_text text_a ON text_a.digest = a.text_id
    LEFT JOIN studies_transcript b ON b.id = item.transcript_b_id
    LEFT JOIN studies_text text_b ON text_b.digest = b.text_id
    WHERE item.id = %(item)s
"""


@dataclass(frozen=True)
class ShownText:
    messages: list[Message]
    language: str
    simulated: bool
    dimension_keys: list[str]
    # A pair's second conversation.
    messages_b: list[Message] | None = None
    # A test question's answers; or a turn's reply, and the alternative to it.
    options: tuple[str, ...] = ()
    # This is set where the questions are about the last reply alone.
    turn: int | None = None

    @property
    def digest(self) -> str:
        beside = self.options or self.messages_b
        return content_hash(self.messages if beside is None else [self.messages, beside])

    def form(self, rubric: Rubric, shuffle_seed: str = "") -> Form:
        """Returns the questions on this text. Their options are shuffled if there is a seed."""
        form = rubric.form(self.language, self.dimension_keys)
        return (
            form.with_options(self.options, shuffle_seed and f"{shuffle_seed} {self.digest}") if self.options else form
        )

    def sides(self, *, swapped: bool = False) -> list[list[Message]]:
        """Returns the conversations in the order in which they are shown."""
        return [self.messages] if self.messages_b is None else [self.messages, self.messages_b][:: -1 if swapped else 1]


def shown_text(study: Study, item_id: int) -> ShownText:
    """Returns what people and judges read of an item. Nothing else builds that text."""
    [(asked, turn, *columns)] = sql.rows(_BOTH_SIDES, item=item_id)
    unit, design = study.unit, study.design
    texts, models, languages, simulated = (columns[index : 4 * len(unit.sides) : 4] for index in range(4))
    sides, options = [], list[str]()
    for text in texts:
        shown = unit.shown(json.loads(text or "[]"), turn)
        shown = [message for message in shown if study.show_hidden or message["role"] not in HIDDEN_ROLES]
        for model in models:
            shown = blind(shown, model or "")
        sides.append([message for message in shown if message["role"] not in OPTION_ROLES])
        options = design.options(shown, turn)
    if design.has_participants and not turn:
        own = Rating.objects.scored().filter(item=item_id, purpose=Rating.Purpose.OWN).values_list("scores", flat=True)
        sides[0][:0] = design.background(study.rubric, languages[0], own.first() or {})
    return ShownText(
        messages=sides[0],
        language=languages[0],
        simulated=any(simulated),
        dimension_keys=json.loads(asked),
        messages_b=sides[1] if len(sides) > 1 else None,
        options=tuple(options),
        turn=turn if unit.is_part_of_conversation else None,
    )
