from eqbench.studies.readers.values import ONLY_JUDGES_REPEAT

__all__ = ["ONLY_JUDGES_REPEAT"]
