"""The parts of a result, each under a hash of its own inputs, so that the next need only compute what changed."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

K = TypeVar("K")
T = TypeVar("T")


class Parts:
    """`used` has the parts of this result, which are all that the next one gets. `computed` counts the new ones.

    A key must cover all that its part is computed from.
    """

    def __init__(self, earlier: Mapping[str, Any] | None = None) -> None:
        self._known = dict(earlier or {})
        self.used: dict[str, Any] = {}
        self.computed = Counter[str]()

    def get(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        return self.each(kind, {key: key}, lambda _: [compute()])[key]

    def each(self, kind: str, keys: Mapping[K, str], compute: Callable[[list[K]], Iterable[T]]) -> dict[K, T]:
        """Returns a part for each subject in `keys`. Those that are missing are computed in one call."""
        names = {subject: f"{kind} {key}" for subject, key in keys.items()}
        if missing := [subject for subject, name in names.items() if name not in self._known]:
            self._known.update(zip(map(names.__getitem__, missing), compute(missing), strict=True))
            self.computed[kind] += len(missing)
        self.used |= {name: self._known[name] for name in names.values()}
        return {subject: self._known[name] for subject, name in names.items()}


def key_of(*inputs: object) -> str:
    """Hashes arrays by their bytes, and anything else by its repr, which must then hold no array."""
    digest = hashlib.sha256()
    for each in inputs:
        if isinstance(each, np.ndarray):
            digest.update(f"{each.dtype.char}{each.shape}".encode())
            digest.update(np.ascontiguousarray(each).data)
        else:
            digest.update(f"{each!a}\n".encode())
    return digest.hexdigest()[:32]
