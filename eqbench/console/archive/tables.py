"""The rows that make up a study. Each table comes after those that it points at."""

from dataclasses import dataclass, field
from typing import Any

from django.db import models

from annotation import models as annotation
from annotation.chat import models as chat
from annotation.norming import models as norming
from eqbench.console.models import LogEntry
from eqbench.reports import models as reports
from eqbench.studies import models as studies
from judging import models as judging

FORMAT, VERSION, MANIFEST = "eqbench-study", 2, "manifest.json"


@dataclass(frozen=True)
class Table:
    """`to_study` is the lookup that leads from a row to its study."""

    name: str
    model: Any
    to_study: str = "study"
    only: models.Q = field(default_factory=models.Q)
    # The format's names for the fields that the model calls otherwise.
    archived_as: dict[str, str] = field(default_factory=dict)
    # Mappings by language, for which the format has a key for each language, such as text_en.
    translated: tuple[str, ...] = ()
    # Fields that would mean nothing in a copy.
    left_out: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return f"{self.name}.jsonl"

    @property
    def fields(self) -> dict[str, "models.Field[Any, Any]"]:
        kept = (field for field in self.model._meta.concrete_fields if field.name not in self.left_out)
        return {self.archived_as.get(field.name, field.name): field for field in kept}

    def rows_of(self, study: studies.Study) -> models.QuerySet[Any]:
        rows: models.QuerySet[Any] = self.model.objects.filter(self.only, **{self.to_study: study.pk})
        return rows


# A conversation that its participant has not shared is nobody else's to copy.
_ENDED = models.Q(stage__in=chat.Chat.ENDED)

TABLES = (
    Table("study", studies.Study, "pk"),
    Table("loads", studies.Load),
    Table("load_changes", studies.LoadChange, "load__study"),
    Table("transcripts", studies.Transcript),
    Table("draws", studies.Draw),
    Table("items", studies.Item, archived_as={"status": "standing"}),
    Table("raters", studies.Rater),
    Table("ratings", studies.Rating, "rater__study"),
    Table("consent_texts", annotation.ConsentText, translated=("text",)),
    Table("consent_answers", annotation.ConsentAnswer, "rater__study"),
    Table("participants", annotation.Participant),
    Table("exercises", annotation.Exercise),
    Table("referrals", annotation.Referral, "item__study"),
    Table("assignments", annotation.Assignment, "rater__study", left_out=("next_item",)),
    Table("normings", norming.Norming),
    Table("norming_items", norming.NormingItem, "norming__study"),
    Table("norming_members", norming.Member, "norming__study"),
    Table("norming_answers", norming.Answer, "member__norming__study"),
    Table("chat_setup", chat.ChatSetup),
    Table("chats", chat.Chat, "rater__study", _ENDED),
    Table("scenarios", judging.Scenario),
    Table("conversations", judging.Conversation, "scenario__study"),
    Table("placements", judging.Placement),
    Table("judges", judging.Judge, "rater__study"),
    Table("runs", judging.Run),
    Table("calls", judging.Call, "run__study"),
    Table("tries", studies.Try, "judge__study"),
    Table("try_answers", judging.TryAnswer, "tried__judge__study"),
    Table("releases", reports.Release),
    Table("release_raters", reports.Release.raters.through, "release__study"),
    Table("release_parts", reports.ReleasePart, "release__study"),
    Table("scoring_card", reports.ScoringCard),
    Table("log", LogEntry),
    # These two let raters in, so they are restored only when all else is there.
    Table("crowd_setup", annotation.CrowdSetup, translated=("warning", "support")),
    Table("links", annotation.Link, "rater__study"),
)
