"""Writes a checked load. A large one goes a batch at a time, so that raters go on working meanwhile."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from eqbench.errors import Refusal
from eqbench.studies.database import sql
from eqbench.studies.database.transactions import short_transaction
from eqbench.studies.items.batches import Drawn
from eqbench.studies.items.sampling import draw_sample
from eqbench.studies.items.tuning_split import joining_the_split
from eqbench.studies.loading.arrivals import Arrivals
from eqbench.studies.loading.facts import Batch, refuse_case_variants
from eqbench.studies.loading.journal import Journal, Table
from eqbench.studies.loading.progress import Progress
from eqbench.studies.loading.raters import store_raters
from eqbench.studies.loading.spool import Spool
from eqbench.studies.loading.storing import may_conflict, raters_in, store_batch
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study, note_change
from eqbench.studies.ratings.storage import recount
from eqbench.studies.rounds.discussed import with_a_discussed_text

_LARGE_LOAD_RECORDS = 500
# After these batches the tables may have outgrown PostgreSQL's plans, which would then read them whole for each row.
_NEW_STATISTICS_AFTER = (2, 16, 128, 1024)


class PartlyLoaded(Refusal):
    """The study changed between a large load's check and its writing."""


@dataclass(frozen=True)
class Writer:
    """Takes the checked facts from the spool to the study."""

    study: Study
    spool: Spool
    replace: bool
    arrivals: Arrivals | None
    progress: Progress

    def rehearse(self) -> tuple[Counter[str], Drawn | None]:
        counts = self._try_batches(every_batch=True)
        if not self.arrivals:
            return counts, None
        with self._locked() as journal:
            return counts, self.arrivals.draw(journal.number)

    def store(self, journal: Journal) -> tuple[Counter[str], Drawn | None]:
        if self.spool.is_one_batch:
            with self._locked(journal):
                [(batch, _)] = self._batches()
                return self._finish(self._store_batch(batch, journal), journal)
        # Making the parts of a conversation can be refused even if it is new.
        dataclasses.replace(self, arrivals=None)._try_batches(every_batch=self.study.unit.is_part_of_conversation)
        counts = Counter[str]()
        try:
            for number, batch in enumerate(self.spool.batches(), start=1):
                with self._locked(journal):
                    counts += self._store_batch(batch, journal)
                    journal.save(counts)
                if number in _NEW_STATISTICS_AFTER:
                    transaction.on_commit(sql.refresh_statistics)
                self.progress.advance("Storing", self.spool.share_read)
            with self._locked(journal):
                return self._finish(counts, journal)
        except Refusal as refusal:
            raise PartlyLoaded(f"{refusal} The study changed during the load, and a part of it is stored.") from refusal

    @contextmanager
    def _locked(self, journal: Journal | None = None) -> Iterator[Journal]:
        """Without a journal this is a trial, which is rolled back."""
        with short_transaction():
            lock_study(self.study)
            if not Study.objects.filter(pk=self.study.pk, rubric_edits=self.study.rubric_edits).exists():
                raise Refusal("The rubric was edited after the files had been checked against it.")
            if journal:
                journal.begin()
            yield journal or Journal(self.study)
            transaction.set_rollback(journal is None)

    def _batches(self, *, with_ratings: bool = True) -> Iterator[tuple[Batch, bool]]:
        """Yields each batch, and whether the study already has any of its conversations or pairs."""
        study = self.study
        transcripts, pairs = (
            {key.casefold(): key for key in rows.values_list("key", flat=True).iterator()}
            for rows in (study.transcripts, study.items if study.unit.is_comparison else study.items.none())
        )
        for batch in self.spool.batches(with_ratings=with_ratings):
            is_known = False
            for by_key, spellings in ((batch.transcripts, transcripts), (batch.pairs, pairs)):
                is_known |= any(key.casefold() in spellings for key in by_key)
                refuse_case_variants(by_key, spellings)
            yield batch, is_known

    def _store_batch(self, batch: Batch, journal: Journal) -> Counter[str]:
        counts = store_batch(self.study, self.spool, batch, journal, self.replace)
        if self.arrivals:
            self.arrivals.note(batch)
        return counts

    def _try_batches(self, *, every_batch: bool) -> Counter[str]:
        """Stores each batch that could be refused, and rolls it back."""
        with self._locked() as journal:
            counts = store_raters(self.study, self.spool.raters, journal, self.replace)[1]
        for batch, is_known in self._batches(with_ratings=every_batch or self._may_refuse_ratings()):
            if every_batch or (is_known and may_conflict(self.study, batch)):
                with self._locked() as journal:
                    # A rater would otherwise be counted in every batch that names them.
                    store_raters(self.study, raters_in(self.spool, batch), journal, self.replace)
                    counts += self._store_batch(batch, journal)
            self.progress.advance("Checking against the study", self.spool.share_read)
        return counts

    def _may_refuse_ratings(self) -> bool:
        """The study takes any scores by raters who have none in it, unless they may be a participant's own."""
        have_rated = self.study.raters.filter(Exists(Rating.objects.filter(rater=OuterRef("pk"))))
        names = have_rated.values_list("name", flat=True)
        return self.study.design.has_participants or not self.spool.raters.keys().isdisjoint(names)

    def _finish(self, counts: Counter[str], journal: Journal) -> tuple[Counter[str], Drawn | None]:
        study = self.study
        counts += Counter(discussed_items=_keep_out_of_verdicts(study, journal))
        open_draws = list(study.draws.filter(sealed_at=None).values_list("pk", flat=True))
        drawn = self.arrivals.draw(journal.number) if self.arrivals else None
        for draw in study.draws.filter(pk__in=open_draws).exclude(sealed_at=None):
            journal.note(Table.DRAW, "", {}, {"sealed_at": str(draw.sealed_at)})
        # The database is asked, since a load that was cut short leaves items that its repeat does not touch.
        in_no_draw = study.items.regular().filter(draw=None)
        if study.human_sample is None:
            if counts["new_items"]:
                place_in_no_draw(study)
        elif counts["updated_items"] or counts["replaced_details"] or in_no_draw.filter(has_text=True).exists():
            draw_sample(study)
            note_change(study)
        if self.spool.records >= _LARGE_LOAD_RECORDS:
            transaction.on_commit(sql.refresh_statistics)
        journal.save(counts, has_changed=bool(drawn), is_finished=True)
        return counts, drawn


def place_in_no_draw(study: Study) -> None:
    """In a study with no human sample, gives people the items that wait for a draw which never came."""
    waiting = study.items.regular().filter(draw=None, wanted=0)
    if item_ids := list(waiting.values_list("pk", flat=True)):
        waiting.update(wanted=study.ratings_per_item)
        recount(item_ids)
        note_change(study)


def _keep_out_of_verdicts(study: Study, journal: Journal) -> int:
    """Extends the tuning split, and keeps a tuned or discussed item that is loaded again from counting.

    Returns how many items it set aside as discussed.
    """
    old = study.items.exclude(former_key="")
    tuned = study.items.filter(for_tuning=False, key__in=old.filter(for_tuning=True).values("former_key"))
    same_text = old.filter(discussed=True, former_key=OuterRef("key"), transcript__text=OuterRef("transcript__text"))
    discussed = study.items.regular().filter(Exists(same_text)) if old.filter(discussed=True).exists() else old.none()
    # A load that was cut short never came this far.
    unfinished = [*study.loads.filter(finished_at=None).values_list("number", flat=True), journal.number]
    discussed |= with_a_discussed_text(study, Q(load_number__in=unfinished))
    with journal.watching([joining := joining_the_split(study), tuned, discussed]):
        joining.update(for_tuning=True)
        tuned.update(for_tuning=True)
        item_ids = list(discussed.values_list("pk", flat=True))
        discussed.update(discussed=True, status=Item.Status.WITHDRAWN)
        recount(item_ids)
    return len(item_ids)
