"""Words of a text, counted once a document, and the vocabulary of a set of documents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# Runs of letters, with any apostrophe ending. Those that touch a digit, like Q4, are not words.
WORD = r"\b[^\W\d_]+(?:['’][^\W\d_]+)?\b"
# Our own list: scikit-learn's drops "interest", "bill" and "system", and nltk's needs a download.
STOP_WORDS = frozenset(files("fedspeak.signals").joinpath("stop_words.txt").read_text().split())


@cache
def _tokenizer() -> Any:
    from nltk.tokenize import RegexpTokenizer

    return RegexpTokenizer(WORD)


def raw_tokens(text: str) -> list[str]:
    return _tokenizer().tokenize(text)


@cache
def kept_word(token: str) -> str:
    """The token in lower case; empty for an acronym, a single letter or a stop word."""
    word, _, ending = token.replace("’", "'").partition("'")
    is_acronym = word.removesuffix("s").isupper() and len(word.removesuffix("s")) > 1
    if is_acronym or len(word) < 2 or ending == "t" or word.lower() in STOP_WORDS:
        return ""
    return word.lower()


def words_of(text: str) -> list[str]:
    return list(filter(None, map(kept_word, raw_tokens(text))))


def bigrams(words: Iterable[str]) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(words)]


def vocabulary_of(documents: Sequence[Counter[str]], size: int) -> pd.Index:
    """The `size` most frequent terms, ties settled alphabetically, in alphabetical order."""
    terms, counts = _flatten(documents)
    codes, distinct = pd.factorize(terms, sort=True)
    most_frequent = np.argsort(-np.bincount(codes, counts), kind="stable")[:size]
    return pd.Index(distinct[np.sort(most_frequent)], dtype=object)


def count_matrix(documents: Sequence[Counter[str]], vocabulary: pd.Index) -> sparse.csr_array:
    terms, counts = _flatten(documents)
    columns = vocabulary.get_indexer(pd.Index(terms, dtype=object))
    known = np.flatnonzero(columns >= 0)
    starts = known.searchsorted(np.cumsum([0, *map(len, documents)]))
    return sparse.csr_array((counts[known], columns[known], starts), (len(documents), len(vocabulary)))


def frequency_matrix(documents: Sequence[Counter[str]], vocabulary: pd.Index) -> sparse.csr_array:
    """Counts over each document's length."""
    lengths = np.array([max(1, document.total()) for document in documents])
    counts = count_matrix(documents, vocabulary)
    counts.data /= lengths.repeat(np.diff(counts.indptr))
    return counts


def _flatten(documents: Sequence[Counter[str]]) -> tuple[np.ndarray, np.ndarray]:
    terms = np.fromiter(chain.from_iterable(documents), object, sum(map(len, documents)))
    return terms, np.fromiter(
        chain.from_iterable(document.values() for document in documents), float, len(terms)
    )
