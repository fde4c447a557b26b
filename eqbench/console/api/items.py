"""Loading files, and a study's items."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from annotation.models import Exercise
from eqbench.console.api.base import ADMINS, Call, Paging, operation
from eqbench.console.api.shapes import Done, shape_of
from eqbench.console.files.uploads import as_files, load_upload
from eqbench.console.pages import item, items, upload
from eqbench.console.summaries.loads import changes, file_remarks, remarks
from eqbench.studies.models import Item
from eqbench.web.api import Shape

Files = shape_of(
    "Files",
    upload.PurposeForm.base_fields,
    files=serializers.ListField(child=serializers.FileField(), allow_empty=False),
    dry_run=serializers.BooleanField(default=False, help_text="Only check and count."),
)


class Load(Done):
    counts = serializers.DictField()
    remarks = serializers.ListField(child=serializers.CharField())


class Search(Paging):
    q = serializers.CharField(default="", allow_blank=True, help_text="Id, model, scenario, language or text.")
    show = serializers.ChoiceField([name for name in items.FILTERS if name], required=False)


class ItemSummary(Shape):
    id = serializers.IntegerField()
    key = serializers.CharField(help_text="Its id in files and reports.")
    model = serializers.CharField(source="transcript.model")
    model_b = serializers.CharField(source="transcript_b.model", allow_null=True, help_text="In a pair.")
    scenario = serializers.CharField(source="transcript.scenario")
    language = serializers.CharField(source="transcript.language")
    simulated = serializers.BooleanField(source="transcript.simulated")
    turn = serializers.IntegerField(allow_null=True)
    standing = serializers.ChoiceField(Item.Status.values, source="status")
    wanted = serializers.IntegerField(help_text="People's ratings.")
    missing = serializers.IntegerField()


class ItemRating(Shape):
    rater = serializers.SerializerMethodField()
    kind = serializers.CharField(source="rater.kind")
    simulated = serializers.BooleanField(source="rater.simulated")
    state = serializers.CharField()
    purpose = serializers.CharField()
    scores = serializers.DictField()
    comment = serializers.CharField()

    def get_rater(self, rating: Any) -> str:
        return str(rating.rater.pseudonym if rating.rater.kind == "human" else rating.rater.name)


class KnownAnswers(Shape):
    use = serializers.ChoiceField(Exercise.Use.values)
    answers = serializers.DictField(help_text="By dimension.")
    explanation = serializers.CharField(default="", allow_blank=True)


class ItemDetails(ItemSummary):
    known_answers = KnownAnswers(allow_null=True)
    sides = serializers.ListField(
        child=serializers.ListField(child=serializers.DictField()), help_text="Two in a pair."
    )
    ratings = ItemRating(many=True)


class Standing(Shape):
    action = serializers.ChoiceField(["withdraw", "restore", "replace"], help_text="Replace draws another by lot.")


class Replacement(Done):
    item = ItemSummary(help_text="The same, or the one in its place.")


@operation(ADMINS, Files, Load, atomic=False)
def load_files(call: Call) -> dict[str, Any]:
    """Loads what `eqbench load` does, but for an archive. If any file is bad, none is loaded. Safe to repeat."""
    purpose = call.data.get("use", ""), call.data.get("group", "")
    with as_files(call.data["files"]) as paths:
        if call.data["dry_run"]:
            loaded = load_upload(call.study, paths, *purpose, dry_run=True)
            call.tell(f"It would add {changes(loaded) or 'nothing'}.")
        else:
            loaded = upload.load(call, paths, *purpose)
    said = list(file_remarks(loaded)) if call.data["dry_run"] else remarks(call.study, loaded)
    return {"counts": vars(loaded), "remarks": said}


@operation(ADMINS, Search, ItemSummary, paged=True)
def list_items(call: Call) -> Response:
    """Searches and filters the items."""
    found = items.matching(call.study, call.data["q"], call.data.get("show", ""))
    return call.paged_answer(found.select_related("transcript", "transcript_b").order_by("key"))


def _item(call: Call, number: int) -> Item:
    return get_object_or_404(call.study.items, pk=number)


@operation(ADMINS, gives=ItemDetails)
def get_item(call: Call, number: int) -> dict[str, Any]:
    """Its messages, with the hidden ones, and its current ratings."""
    found = _item(call, number)
    ratings = found.ratings.current().select_related("rater").order_by("pk")
    more = {"sides": item.sides_of(found), "ratings": ratings, "known_answers": getattr(found, "exercise", None)}
    return vars(found) | {"transcript": found.transcript, "transcript_b": found.transcript_b} | more


@operation(ADMINS, Standing, Replacement)
def change_standing(call: Call, number: int) -> dict[str, Any]:
    """Withdraws, restores or replaces an item."""
    return {"item": Item.objects.get(pk=item.change_standing(call, _item(call, number), call.data["action"]).pk)}


@operation(ADMINS, shape_of("Mended", item.MendedForm.base_fields), Replacement)
def mend_item(call: Call, number: int) -> dict[str, Any]:
    """Withdraws an item, and puts a mended transcript in its place."""
    return {"item": Item.objects.get(pk=item.mend(call, _item(call, number), call.data["file"]).pk)}


@operation(ADMINS, KnownAnswers)
def set_answers(call: Call, number: int) -> None:
    """Makes it a practice, qualification or hidden item."""
    item.set_answers(call, _item(call, number), **call.data)
