"""Records what a load does, in the transactions that do it, so that even a load which was killed can be undone."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.studies.models import Item, Load, LoadChange, Study
from eqbench.studies.ratings.storage import CHUNK, chunks

Values = dict[str, Any]
# It gets the load's record and its counts so far, which are named as in `Loaded`.
Announce = Callable[[Load, Mapping[str, int]], object]
# These counts tell of what a load found, and of no change.
_FOUND = {"known_scores", "retests", "retests_without_first", "scores_not_replaced", "other_details"}
SIDES = ("transcript__key", "transcript_b__key", "turn")
ITEM_FIELDS = ("dimension_keys", "status", "turn_words", "for_tuning", "discussed", *SIDES)


class Table(StrEnum):
    """What a `LoadChange` is about."""

    TRANSCRIPT = "transcript"
    ITEM = "item"
    RATER = "rater"
    # An item whose text was replaced under its ratings. The change has the key under which it was set aside.
    OLD_ITEM = "old item"
    # The open draw, which a spot check seals.
    DRAW = "draw"
    EXERCISE = "exercise"
    CROWD_SETUP = "crowd setup"


class Journal:
    """It stores nothing until the load changes something. From then on, each transaction ends with `announce`.

    Without `announce` it records nothing, which suits a rehearsal, and records that come from no file.
    """

    def __init__(self, study: Study, files: Sequence[str] = (), announce: Announce | None = None) -> None:
        self.load, self._announce = Load(study=study, files=list(files)), announce
        self._built_on: set[int | None] = set()
        self._unsaved: list[LoadChange] = []
        self._raters: set[str] = set()

    @property
    def number(self) -> int | None:
        """The number for the rows that the load adds."""
        return self.load.number if self._announce else None

    def begin(self) -> None:
        """Comes first in each of the load's transactions, under the study's lock."""
        loads = self.load.study.loads
        if self._announce and not self.load.pk:
            self.load.number = (loads.aggregate(last=Max("number"))["last"] or 0) + 1
        needed = {self.number, *self._built_on} - {None}
        if self._announce and loads.filter(number__in=needed).exclude(undone_at=None).exists():
            raise Refusal("An undo has taken back what this load had stored, or had found in the study.")

    def save(self, counts: Mapping[str, int], *, has_changed: bool = False, is_finished: bool = False) -> None:
        """Comes last in each of the load's transactions. `has_changed` tells of a change that the counts lack."""
        is_new = not self.load.pk
        if not self._announce or (is_new and not (has_changed or counts.keys() - _FOUND)):
            return
        self.load.built_on = sorted(filter(None, self._built_on - {self.number}))
        self.load.finished_at = timezone.now() if is_finished else None
        # An erasure may have emptied `files` since the last batch.
        self.load.save(update_fields=None if is_new else ["built_on", "finished_at"])
        LoadChange.objects.bulk_create(self._unsaved, batch_size=CHUNK)
        self._unsaved = []
        self._announce(self.load, counts)

    def note(self, table: Table, key: str, before: Values, after: Values) -> None:
        self._unsaved.append(LoadChange(load=self.load, table=table, key=key, before=before, after=after))

    def note_rater(self, pseudonym: str, before: Values, after: Values) -> None:
        """Notes repeated values too. Every file repeats a rater's group, which must stay while any of them does."""
        if after and pseudonym not in self._raters:
            self._raters.add(pseudonym)
            self.note(Table.RATER, pseudonym, before, after)

    @contextmanager
    def watching(self, items: Iterable[QuerySet[Item]]) -> Iterator[None]:
        """Notes how these stored items change."""
        before = _values_of(items) if self._announce else {}
        yield
        for pk, after in _values_of(Item.objects.filter(pk__in=ids) for ids in chunks(list(before))).items():
            if names := {name for name in ITEM_FIELDS if after[name] != before[pk][name]}:
                names |= set(SIDES) if names.intersection(SIDES) else set()
                self.note(
                    Table.ITEM, after["key"], *({name: row[name] for name in names} for row in (before[pk], after))
                )

    def build_on(self, number: int | None) -> None:
        self._built_on.add(number)

    def repeat(self, table: Table, rows: Mapping[str, tuple[int | None, Collection[str]]]) -> None:
        """Builds on the loads that gave these values. A row's key maps to its `load_number` and the values' names."""
        edited = defaultdict[str, set[str]](set)
        for key, number, after in self._changes(table, rows):
            edited[key].update(after)
            if after.keys() & rows[key][1]:
                self.build_on(number)
        self._built_on |= {number for key, (number, names) in rows.items() if set(names) - edited[key]}

    def depend_on(self, table: Table, rows: Mapping[str, int | None]) -> None:
        """Builds on every load that added or edited these rows, each given by its key and `load_number`."""
        self._built_on |= {*rows.values(), *(number for _, number, _ in self._changes(table, rows))}

    def _changes(self, table: Table, keys: Collection[str]) -> Iterator[tuple[str, int, Values]]:
        for some in chunks(list(keys)) if self._announce else ():
            changes = LoadChange.objects.filter(load__study=self.load.study, table=table, key__in=some)
            yield from changes.values_list("key", "load__number", "after")


def _values_of(items: Iterable[QuerySet[Item]]) -> dict[int, Values]:
    return {row["pk"]: row for some in items for row in some.values("pk", "key", *ITEM_FIELDS)}
