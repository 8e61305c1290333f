"""Many texts' word counts in a few arrays, so that stacking or choosing them takes no step for each text."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from fedspeak.signals.text.words import ENTRY, WordCounts

BLOCK_ENTRIES = 2**17
WHOLE_ENTRY = np.dtype(np.int64)  # numpy copies an ENTRY far faster as one number than as two fields


class Corpus(Sequence[WordCounts]):
    def __init__(self, pieces: list[np.ndarray], sizes: np.ndarray) -> None:
        """`pieces` hold the WHOLE_ENTRYs of whole documents, and `sizes` is how many each document has."""
        self._pieces, self.sizes = pieces, sizes

    @classmethod
    def of(cls, documents: Sequence[WordCounts]) -> "Corpus":
        if isinstance(documents, Corpus):
            return documents
        entries = [document.entries for document in documents]
        sizes = np.fromiter(map(len, entries), int, len(entries)) // ENTRY.itemsize
        return cls([np.frombuffer(b"".join(entries), WHOLE_ENTRY)], sizes)

    @classmethod
    def joined(cls, corpora: Sequence["Corpus"]) -> "Corpus":
        """It shares their entries."""
        pieces = list(chain.from_iterable(each._pieces for each in corpora))
        return cls(pieces, np.concatenate([each.sizes for each in corpora]))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, at: Any) -> Any:
        """One document, or a corpus of those that a slice, places or flags choose."""
        rows = np.arange(len(self))[at]
        if not rows.ndim:
            return next(iter(self[rows[None]]))
        if np.array_equal(rows, np.arange(len(self))):
            return self
        sizes = self.sizes[rows]
        places = (self.sizes.cumsum()[rows] - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        return Corpus([_whole(self._pieces)[places]], sizes)

    def __iter__(self) -> Iterator[WordCounts]:
        for entries, starts in self.blocks():
            yield from (WordCounts(entries[start:stop].tobytes()) for start, stop in pairwise(starts))

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus.of, (list(self),)

    def split(self, counts: Sequence[int]) -> list["Corpus"]:
        """Into stretches of so many documents."""
        entries, cuts = _whole(self._pieces), np.cumsum([0, *counts])
        starts = np.r_[0, self.sizes.cumsum()]
        return [
            Corpus([entries[starts[one] : starts[two]]], self.sizes[one:two]) for one, two in pairwise(cuts)
        ]

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Entries and starts of whole documents, so few that each step on them stays in the cache."""
        entries, starts = _whole(self._pieces).view(ENTRY), np.r_[0, self.sizes.cumsum()]
        cuts = starts.searchsorted(range(BLOCK_ENTRIES, len(entries), BLOCK_ENTRIES))
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(self)})):
            yield entries[starts[first] : starts[last]], starts[first : last + 1] - starts[first]


def _whole(pieces: list[np.ndarray]) -> np.ndarray:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
