"""Undoing a load: what stands in its way, and what the admin and the report are told."""

from collections.abc import Iterable, Iterator

from django.db.models import Exists, OuterRef

from annotation.models import Assignment, Referral
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.loaded_exercises import revert_known_answers
from eqbench.console.actions.loading import could_see_results, disclose, refuse_during_a_run
from eqbench.console.models import LogEntry
from eqbench.console.queries.history import not_undone
from eqbench.errors import Refusal
from eqbench.studies.loading.facts import DETAIL
from eqbench.studies.loading.footprint import Footprint
from eqbench.studies.loading.journal import Table
from eqbench.studies.loading.undoing import Ties, Undone, take_out
from eqbench.studies.models import Load, Rater, Rating, Study, Try
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.rounds.chain import next_round_of
from eqbench.studies.rounds.differences import takes_every_answer
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.words import counted, listed
from judging.models import Call, Run


def undo_load(actor: Actor, entry: LogEntry) -> str:
    study = entry.study
    footprint = Footprint(load := study.loads.get(number=entry.details["load"]))
    _refuse_if_built_on(entry, footprint.loads_in_the_way())
    refuse_during_a_run(study)
    # These look at the ratings, so they come before any is gone.
    were_results_seen, remarks = could_see_results(study), list(_what_stands(study, load))
    later = not_undone(study).filter(number__gt=entry.number, undoes=None)
    _refuse_if_refitted(entry, footprint, later.filter(kind="rubric").order_by("number"))
    known_answers = revert_known_answers(footprint)
    # A later change, such as a resizing or a split, may rely on the draw being fixed.
    undone = take_out(footprint, _ties(study), may_unseal=not later.exclude(kind="").exists())
    _tidy_up(study)
    if were_results_seen:
        disclose(study, f"a load{_contents(undone)} was undone")
    for remark in (*_what_follows(study, undone), *remarks):
        actor.warn(remark)
    return " ".join(_outcome(study, undone, known_answers)) or "Nothing of that load was left."


def refusal_of_early_load(entry: LogEntry) -> Refusal:
    return Refusal(
        f"Entry {entry.number} is a load from before eqbench recorded what each one did, and its rows cannot be told "
        "from others. To correct its values, load the corrected file and replace them. To take its items out of the "
        "results, set them aside; for its raters, exclude a person or hide a judge."
    )


def _refuse_if_built_on(entry: LogEntry, loads: set[int]) -> None:
    entries = entry.study.log.filter(kind="load").order_by("-number").values_list("number", "details")
    if numbers := [f"entry {number}" for number, details in entries if details["load"] in loads]:
        raise Refusal(
            f"Entry {entry.number} cannot be undone yet, as a later load repeats, replaces or rates what it brought. "
            f"Undo {listed(numbers)} first. Or keep it, and replace its values with those of a corrected file."
        )


def _refuse_if_refitted(entry: LogEntry, footprint: Footprint, edits: Iterable[LogEntry]) -> None:
    """Lists of dimensions and known answers that the undo would put back were given for the rubric of that time."""
    changes = (footprint.changes(table) for table in (Table.TRANSCRIPT, Table.ITEM, Table.EXERCISE))
    names = ("dimension_keys", f"{DETAIL}dimensions", "answers")
    puts_back = any(change.before.get(name) for some in changes for change in some for name in names)
    for edit in edits if puts_back or footprint.changes(Table.OLD_ITEM) else ():
        if not takes_every_answer(entry.study.rubric, Rubric.model_validate(edit.details["rubric"])):
            raise Refusal(
                f"Entry {entry.number} cannot be undone yet, as what it replaced may not fit the rubric since entry "
                f"{edit.number}. Undo that first. Or keep it, and replace its values with those of a corrected file."
            )


def _ties(study: Study) -> Ties:
    calls = Call.objects.filter(run__study=study).exclude(run__kind__in=[Run.Kind.GENERATE, Run.Kind.TRIAL])
    keys, pseudonyms = set(calls.values_list("item_key", flat=True).distinct()), set[str]()
    for learned_from, raters in Try.objects.filter(judge__study=study).values_list("learned_from", "raters"):
        keys.update(learned_from)
        pseudonyms.update(raters)
    return Ties(keys, pseudonyms, disposable=[Referral])


def _tidy_up(study: Study) -> None:
    """Removes the rows that were about ratings or models which are gone."""
    ratings = Rating.objects.filter(item=OuterRef("item"), rater__kind=Rater.Kind.HUMAN)
    Referral.objects.filter(~Exists(ratings), item__study=study).delete()
    study.placements.exclude(model__in=study.transcripts.filter(former_key="").values("model")).delete()


def _contents(undone: Undone) -> str:
    counts = {"transcript": undone.counts["transcripts"], "item": undone.counts["added_items"]}
    parts = [counted(count, noun) for noun, count in (counts | {"rating": undone.counts["ratings"]}).items() if count]
    return f" of {listed(parts)}" if parts else ""


def _outcome(study: Study, undone: Undone, known_answers: int) -> Iterator[str]:
    counts = undone.counts
    removed = {
        "transcript": counts["transcripts"],
        "item": counts["items"],
        "rater": len(undone.removed_raters),
        "imported rating": counts["ratings"],
    }
    put_back = {"earlier rating": counts["old_ratings"], "replaced item": counts["old_items"]}
    for verb, some in (("Removed", removed), ("Put back", put_back)):
        if parts := [counted(count, noun) for noun, count in some.items() if count]:
            yield f"{verb} {listed(parts)}."
    if counts["values"]:
        yield f"Took back its changes to {counted(counts['values'], 'item or rater', 'items or raters')}."
    if known_answers:
        yield f"Took back the known answers that it gave {counted(known_answers, 'item')}."
    if counts["stubs"]:
        yield f"Kept {counted(counts['stubs'], 'item')} for other loads, without what this one said of them."
    if undone.set_aside:
        people = {
            rater
            for keys in chunks(undone.set_aside)
            for rows in (Assignment.objects.all(), Rating.objects.filter(rater__kind="human").exclude(rubric_hash=""))
            for rater in rows.filter(item__study=study, item__key__in=keys).values_list("rater", flat=True)
        }
        cause = f"{counted(len(people), 'person', 'people')} had rated or begun" if people else "work had been done on"
        yield (
            f"Set aside {counted(len(undone.set_aside), 'item')} that {cause} here, such as {undone.set_aside[0]}. "
            "Ratings and pay are intact, but those ratings count in no result."
        )
    if undone.set_aside and not counts["old_items"]:
        yield "A corrected file can use the same ids."


def _what_follows(study: Study, undone: Undone) -> Iterator[str]:
    if lost := undone.counts["sample"]:
        yield f"The human sample is smaller by {lost:,}, and still random. New items get a draw of their own."
    if calibrated := [rater.name for rater in undone.removed_raters if rater.calibrated_from]:
        yield f"Removed with the judges that it was calibrated from: {listed(calibrated)}."
    if excluded := sum(bool(rater.excluded_for) for rater in undone.removed_raters):
        yield f"Of the removed raters, {excluded:,} had been excluded. A new load will count them again."


def _what_stands(study: Study, load: Load) -> Iterator[str]:
    """Names what was made from the load, and is not taken back with it."""
    releases = study.releases.filter(as_of__gt=load.created_at, revoked_at=None).order_by("number")
    if names := [f"release {number}" for number in releases.values_list("number", flat=True)]:
        yield f"A release never changes, so the load's data stays in {listed(names)}. Make a new release."
    of_the_load = Rating.objects.filter(item=OuterRef("item"), load_number=load.number, rater__kind=Rater.Kind.HUMAN)
    rulings = Rating.objects.current().filter(rater__study=study, purpose=Rating.Purpose.ADJUDICATION)
    if count := rulings.filter(Exists(of_the_load), created_at__gt=load.created_at).count():
        yield f"The adjudicators made {counted(count, 'ruling')} with the load's ratings before them. Those are kept."
    if (following := next_round_of(study)) and following.created_at > load.created_at:
        yield f"{following.name} keeps whatever it copied from this load. To be rid of that, start it again."
