"""What counts as a word, and one text's count of each."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fedspeak.signals.text.numbering import numbers_of, spelled

# Runs of letters, with any apostrophe ending. Those that touch a digit, like Q4, are not words.
WORD = r"\b[^\W\d_]+(?:['’][^\W\d_]+)?\b"
# Our own list: scikit-learn's drops "interest", "bill" and "system", and nltk's needs a download.
STOP_WORDS = frozenset(files("fedspeak.signals.text").joinpath("stop_words.txt").read_text().split())
ENTRY = np.dtype([("word", np.int32), ("count", np.int32)])


@cache
def _word_pattern() -> Any:
    import regex  # unlike `re`, it keeps a combining accent inside its word

    return regex.compile(WORD)


def raw_tokens(text: str) -> list[str]:
    return _word_pattern().findall(text, concurrent=False)  # or each short call gives up the GIL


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


class WordCounts:
    """An ENTRY for each word, in the order first spoken."""

    __slots__ = ("entries",)

    def __init__(self, entries: bytes) -> None:
        self.entries = entries

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "WordCounts":
        return cls(packed(numbers_of(counts), np.fromiter(counts.values(), np.int32)))

    @property
    def words(self) -> pa.StringArray:
        return pa.array(spelled(self._numbers), pa.string())

    @property
    def counts(self) -> np.ndarray:
        return np.frombuffer(self.entries, ENTRY)["count"]

    def with_counts(self, counts: np.ndarray) -> "WordCounts":
        """The same words, each said another number of times."""
        return WordCounts(packed(self._numbers, counts))

    @property
    def _numbers(self) -> np.ndarray:
        return np.frombuffer(self.entries, ENTRY)["word"]

    def __reduce__(self) -> tuple[Any, ...]:
        """Spelled out, since another process numbers its words differently."""
        return _renumbered, (" ".join(spelled(self._numbers)), self.counts.tobytes())


def packed(numbers: np.ndarray, counts: np.ndarray) -> bytes:
    entries = np.empty(len(numbers), ENTRY)
    entries["word"], entries["count"] = numbers, counts
    return entries.tobytes()


def _renumbered(words: str, counts: bytes) -> WordCounts:
    return WordCounts(packed(numbers_of(words.split()), np.frombuffer(counts, np.int32)))
