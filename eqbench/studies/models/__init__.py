"""What a study stores. The rules that change it are functions in the packages beside this one."""

from eqbench.studies.models.items import QUEUED, Draw, Item, ItemQuerySet, Text, Transcript, subset_in
from eqbench.studies.models.loads import Load, LoadChange
from eqbench.studies.models.ratings import Rater, Rating, RatingQuerySet, new_pseudonym
from eqbench.studies.models.search import SearchEntry, TextNumber, Word
from eqbench.studies.models.study import HASH_LENGTH, Study
from eqbench.studies.models.tuning import Try

__all__ = [
    "HASH_LENGTH",
    "QUEUED",
    "Draw",
    "Item",
    "ItemQuerySet",
    "Load",
    "LoadChange",
    "Rater",
    "Rating",
    "RatingQuerySet",
    "SearchEntry",
    "Study",
    "Text",
    "TextNumber",
    "Transcript",
    "Try",
    "Word",
    "new_pseudonym",
    "subset_in",
]
