"""A text reduced once to its words in order, from which counts of words and word pairs are quick to take.

A call has thousands of distinct pairs, too many to keep as strings, so pairs are counted as integers.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from fedspeak.signals.words import kept_word, raw_tokens

DIRECTION_WORDS = frozenset(["up", "down", "above", "below", "more", "few", "no", "not"])
CAPITAL_INSIDE_A_SENTENCE = re.compile(r" (?<=[a-z,] )([A-Z][a-z]+)\b")


@dataclass(frozen=True, eq=False)
class WordSequence:
    """The text is `words[at] for at in order`."""

    words: tuple[str, ...]
    order: np.ndarray

    def __len__(self) -> int:
        return len(self.order)


def prepare(text: str) -> WordSequence:
    """Without numbers, acronyms, names and stop words, but with the words that give a direction."""
    codes, chunks = pd.factorize(np.array(text.split(), dtype=object))
    found, names = list(map(_tokens_and_words, chunks)), set(CAPITAL_INSIDE_A_SENTENCE.findall(text))
    kept = [None if token in names else word for token, word in chain.from_iterable(found)]
    places, words = pd.factorize(np.array(kept, dtype=object))
    # Each chunk of the text stands for a run of `places`: none for "2019", two for "year-end".
    sizes = np.fromiter(map(len, found), int, len(found))
    runs, ends = sizes[codes], np.cumsum(sizes)[codes]
    order = places[np.repeat(ends - np.cumsum(runs), runs) + np.arange(runs.sum())]
    return WordSequence(tuple(words), order[order >= 0].astype(np.min_scalar_type(len(words))))


@lru_cache(2**18)
def _tokens_and_words(chunk: str) -> list[tuple[str, str]]:
    """The same strings recur between spaces, and looking one up is far quicker than matching it again."""
    tokens = raw_tokens(chunk)
    words = [token.lower() if token.lower() in DIRECTION_WORDS else kept_word(token) for token in tokens]
    return [(token, sys.intern(word)) for token, word in zip(tokens, words, strict=True) if word]


def prepared(documents: Iterable[str | WordSequence]) -> list[WordSequence]:
    if isinstance(documents, str):
        raise TypeError("give a list of documents, not one string")
    return [prepare(document) if isinstance(document, str) else document for document in documents]


class TermCounts:
    """How often each document has each word (`ngram=1`) or each pair of neighbouring words (2)."""

    def __init__(self, documents: Sequence[WordSequence], ngram: int = 1) -> None:
        listed = np.array(list(chain.from_iterable(document.words for document in documents)), dtype=object)
        codes, words = pd.factorize(listed, sort=True)
        self._words, self._ngram = pd.Index(words, dtype=object), ngram
        keys, counts, start = [np.empty(0, np.int64)], [np.empty(0, np.float32)], 0
        for document in documents:
            spoken = codes[start : start + len(document.words)][document.order]
            start += len(document.words)
            terms = spoken if ngram == 1 else spoken[:-1] * len(words) + spoken[1:]
            distinct, times = np.unique(terms, return_counts=True)
            keys.append(distinct)
            counts.append(times.astype(np.float32))
        self._starts = np.cumsum([len(row) for row in keys])
        self._keys, self._counts = np.concatenate(keys), np.concatenate(counts)

    def most_frequent(self, size: int | None = None) -> pd.Index:
        """That many terms, or all, with ties settled alphabetically, in alphabetical order."""
        codes, keys = pd.factorize(self._keys)
        keys = np.sort(keys[np.lexsort((keys, -np.bincount(codes, self._counts)))[:size]])
        if self._ngram == 1:
            return self._words[keys]
        first, second = np.divmod(keys, max(1, len(self._words)))
        return self._words[first] + " " + self._words[second]

    def matrix(self, terms: Sequence[str] | pd.Index) -> sparse.csr_array:
        """A row a document and a column for each of `terms`, which must be distinct."""
        parts = np.array([term.split(" ") for term in terms], dtype=object).reshape(len(terms), self._ngram)
        codes = self._words.get_indexer(pd.Index(parts.ravel(), dtype=object)).reshape(parts.shape)
        keys = codes[:, 0] if self._ngram == 1 else codes[:, 0] * len(self._words) + codes[:, 1]
        unseen = -1 - np.arange(len(terms))
        columns = pd.Index(np.where((codes >= 0).all(axis=1), keys, unseen)).get_indexer(self._keys)
        wanted = np.flatnonzero(columns >= 0)
        index = np.int32 if len(wanted) < 2**31 else np.int64
        return sparse.csr_array(
            (
                self._counts[wanted],
                columns[wanted].astype(index),
                wanted.searchsorted(self._starts).astype(index),
            ),
            (len(self._starts) - 1, len(terms)),
        )


def word_shares(documents: Sequence[WordSequence], lists: dict[str, Sequence[str]]) -> pd.DataFrame:
    """For each list of words or word pairs, its count in each document over the document's length."""
    hits = pd.DataFrame(0.0, range(len(documents)), list(lists))
    for ngram in (1, 2):
        wanted = {
            name: {term for term in terms if term.count(" ") == ngram - 1} for name, terms in lists.items()
        }
        if terms := sorted(set().union(*wanted.values())):
            listed = np.array([[term in wanted[name] for name in lists] for term in terms], dtype=float)
            hits += TermCounts(documents, ngram).matrix(terms) @ listed
    return hits.div([len(document) or np.nan for document in documents], axis=0)
