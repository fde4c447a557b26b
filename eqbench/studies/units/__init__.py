"""What a study rates: a transcript, a turn or a pair. `base.Unit` has everything that may differ between them."""

from eqbench.studies.units.pair import PairUnit
from eqbench.studies.units.transcript import TranscriptUnit
from eqbench.studies.units.turn import TurnUnit

UNITS = {unit.name: unit for unit in (TranscriptUnit(), TurnUnit(), PairUnit())}
