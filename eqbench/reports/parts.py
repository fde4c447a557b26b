"""The parts of a result, each under a hash of its own inputs, so that the next need only compute what changed."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Parts:
    """`used` has the parts of this result, which are all that the next one gets. `computed` counts the new ones."""

    def __init__(self, earlier: Mapping[str, Any]) -> None:
        self._earlier = earlier
        self.used: dict[str, Any] = {}
        self.computed = Counter[str]()

    def get(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """`key` must cover all that `compute` reads."""
        if (name := f"{kind} {key}") not in self.used:
            self.used[name] = self._earlier[name] if name in self._earlier else compute()
            self.computed[kind] += name not in self._earlier
        part: T = self.used[name]
        return part


def key_of(*inputs: object) -> str:
    """Hashes arrays by their bytes, and anything else by its repr."""
    digest = hashlib.sha256()
    for each in inputs:
        if isinstance(each, np.ndarray):
            digest.update(f"{each.dtype}{each.shape}".encode() + each.tobytes())
        else:
            digest.update(f"{each!a}\n".encode())
    return digest.hexdigest()[:32]
